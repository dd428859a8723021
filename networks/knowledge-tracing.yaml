# A student learns a skill and never forgets it. The tables are a start.
name: Knowledge tracing
nodes:
  knows:
    hidden: true
    states: [no, yes]
    previous: [knows]
    initial: [0.7, 0.3]
    table: {no: [0.8, 0.2], yes: [0, 1]}
    fixed: {yes: [0, 1]}
  correct:
    states: [0, 1]
    parents: [knows]
    table: {no: [0.8, 0.2], yes: [0.08, 0.92]}
    max:                # knowing must help
      no:  [_, 0.5]     # a guess
      yes: [0.5, _]     # a slip
