# Three imperfect tests, and no gold standard.
name: Diagnostic tests without a gold standard
nodes:
  disease: {hidden: true, states: [absent, present]}
  culture:
    states: [negative, positive]
    parents: [disease]
    fixed: {absent: [1, 0]}         # nothing grows from a healthy patient
  antigen:
    states: [negative, positive]
    parents: [disease]
    prior: {absent: [95, 5]}        # an earlier study of 100 healthy people
  x_ray:
    states: [negative, positive]
    parents: [disease]
