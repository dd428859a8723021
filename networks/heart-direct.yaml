# Each symptom depends on all three causes: 3 + 3 × 8 = 27 parameters.
name: Heart disease without a hidden condition
nodes:
  smoking:        {states: [no, yes]}
  poor_diet:      {states: [no, yes]}
  inactivity:     {states: [no, yes]}
  chest_pain:     {states: [no, yes], parents: [smoking, poor_diet, inactivity]}
  breathlessness: {states: [no, yes], parents: [smoking, poor_diet, inactivity]}
  fatigue:        {states: [no, yes], parents: [smoking, poor_diet, inactivity]}
