# A count each step, whose mean follows a hidden regime. The tables are invented.
name: A Poisson hidden Markov model
nodes:
  regime:
    hidden: true
    states: [calm, active]
    previous: [regime]
    initial: [0.5, 0.5]
    table: {calm: [0.95, 0.05], active: [0.1, 0.9]}
  count:
    family: poisson
    parents: [regime]
    table: {calm: 15, active: 26}
