# Each kind of digit inks each of 28 × 28 pixels with a probability of its own.
name: A Bernoulli mixture of handwritten digits
nodes:
  digit: {hidden: true, states: 3}
  pixel{0..783}: {states: 2, parents: [digit]}
