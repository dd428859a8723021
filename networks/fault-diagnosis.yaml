# Each fault sets off an alarm by itself, with the chance given. `leak` is a false alarm.
name: Fault diagnosis with noisy-OR
nodes:
  worn_bearing:   {hidden: true, states: [no, yes], table: [0.85, 0.15]}
  blocked_filter: {hidden: true, states: [no, yes], table: [0.8, 0.2]}
  vibration:
    family: noisy-or
    states: [off, on]
    parents: [worn_bearing]
    table: {leak: 0.02, worn_bearing: 0.9}
  noise:
    family: noisy-or
    states: [off, on]
    parents: [worn_bearing, blocked_filter]
    table: {leak: 0.05, worn_bearing: 0.8, blocked_filter: 0.3}
  overheating:
    family: noisy-or
    states: [off, on]
    parents: [worn_bearing, blocked_filter]
    table: {leak: 0.01, worn_bearing: 0.5, blocked_filter: 0.6}
  low_flow:
    family: noisy-or
    states: [off, on]
    parents: [blocked_filter]
    table: {leak: 0.03, blocked_filter: 0.9}
  high_suction:
    family: noisy-or
    states: [off, on]
    parents: [blocked_filter]
    table: {leak: 0.02, blocked_filter: 0.7}
