# The two coins again, with each run recorded as its number of heads.
name: Two coins, counted
nodes:
  coin: {hidden: true, states: [A, B]}
  heads: {family: binomial, trials: 10, parents: [coin]}
