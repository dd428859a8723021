# The causes act on the symptoms only through a condition that nobody records:
# 3 + 8 + 3 × 2 = 17 parameters.
name: Heart disease with a hidden condition
nodes:
  smoking:    {states: [no, yes]}
  poor_diet:  {states: [no, yes]}
  inactivity: {states: [no, yes]}
  condition:
    hidden: true
    states: [absent, present]
    parents: [smoking, poor_diet, inactivity]
  chest_pain:     {states: [no, yes], parents: [condition]}
  breathlessness: {states: [no, yes], parents: [condition]}
  fatigue:        {states: [no, yes], parents: [condition]}
