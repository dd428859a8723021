# Invented tables, from which `bnlatent sample heart-truth` simulates the heart data.
name: The tables behind the simulated heart data
nodes:
  smoking:    {states: [no, yes], table: [0.7, 0.3]}
  poor_diet:  {states: [no, yes], table: [0.6, 0.4]}
  inactivity: {states: [no, yes], table: [0.55, 0.45]}
  condition:
    hidden: true
    states: [absent, present]
    parents: [smoking, poor_diet, inactivity]
    table:                                                  # one level for each parent, in order
      no:                                                   # smoking
        no:  {no: [0.95, 0.05], yes: [0.85, 0.15]}          # poor_diet, then inactivity
        yes: {no: [0.8, 0.2], yes: [0.6, 0.4]}
      yes:
        no:  {no: [0.7, 0.3], yes: [0.5, 0.5]}
        yes: {no: [0.4, 0.6], yes: [0.15, 0.85]}
  chest_pain:
    states: [no, yes]
    parents: [condition]
    table: {absent: [0.9, 0.1], present: [0.2, 0.8]}
  breathlessness:
    states: [no, yes]
    parents: [condition]
    table: {absent: [0.85, 0.15], present: [0.25, 0.75]}
  fatigue:
    states: [no, yes]
    parents: [condition]
    table: {absent: [0.7, 0.3], present: [0.15, 0.85]}
