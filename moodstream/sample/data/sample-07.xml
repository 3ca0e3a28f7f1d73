<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-07</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-06 03:32:16</DATE>
  <INFO>model-written</INFO>
  <TEXT>Second-hand textbooks are half the price if you ask the year above.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-10 13:17:29</DATE>
  <INFO>model-written</INFO>
  <TEXT>Our flat has a rota for the bins and it is holding so far.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Is the nine o'clock statistics lecture recorded?</TITLE>
  <DATE>2025-09-12 19:13:02</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-16 09:16:16</DATE>
  <INFO>model-written</INFO>
  <TEXT>The cycle path to campus has reopened.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-17 17:26:40</DATE>
  <INFO>model-written</INFO>
  <TEXT>I make flashcards on the train and test myself on the way back.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Reading list for a psychology module?</TITLE>
  <DATE>2025-09-21 15:30:35</DATE>
  <INFO>model-written</INFO>
  <TEXT>We cover mood disorders next term and I would like to get ahead.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-24 20:37:41</DATE>
  <INFO>model-written</INFO>
  <TEXT>The review found that exercise has a moderate effect, though many of the trials were small.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-29 07:38:24</DATE>
  <INFO>model-written</INFO>
  <TEXT>Correlation in a survey cannot tell you which way the arrow points.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-03 16:22:49</DATE>
  <INFO>model-written</INFO>
  <TEXT>Our lecturer explained how screening questionnaires for depression are validated. More statistics than I expected.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-05 21:29:02</DATE>
  <INFO>model-written</INFO>
  <TEXT>Use a reference manager from the first day. You will thank yourself in May.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-09 22:59:20</DATE>
  <INFO>model-written</INFO>
  <TEXT>The library's third floor has the only sockets that work.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-13 11:11:40</DATE>
  <INFO>model-written</INFO>
  <TEXT>My essay is on how newspapers report eating disorders, and whether the guidelines changed anything.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Got a first for the essay!</TITLE>
  <DATE>2025-10-17 09:49:00</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-20 13:46:40</DATE>
  <INFO>model-written</INFO>
  <TEXT>I volunteer at the student advice desk on Mondays. It is mostly housing contracts.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-24 02:07:57</DATE>
  <INFO>model-written</INFO>
  <TEXT>A paired t-test is what you want, since the same people were measured twice.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-27 04:32:01</DATE>
  <INFO>model-written</INFO>
  <TEXT>Does anyone want a spare ticket for the end-of-term quiz?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-28 04:45:51</DATE>
  <INFO>model-written</INFO>
  <TEXT>Placement confirmed for the summer, in a memory clinic. Really looking forward to it.</TEXT>
</WRITING>
</INDIVIDUAL>
