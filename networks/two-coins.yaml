# One of two coins is picked, unseen, and flipped ten times.
name: Two coins
nodes:
  coin: {hidden: true, states: [A, B]}
  flip{1..10}: {states: [tails, heads], parents: [coin], shared: true}
