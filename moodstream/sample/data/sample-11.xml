<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-11</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-04 18:01:54</DATE>
  <INFO>model-written</INFO>
  <TEXT>The boiler man is coming between eight and six, apparently.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-07 02:51:14</DATE>
  <INFO>model-written</INFO>
  <TEXT>That crossword clue was an anagram. It took me all morning.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Good flask for long walks?</TITLE>
  <DATE>2025-09-08 05:27:20</DATE>
  <INFO>model-written</INFO>
  <TEXT>Mine is lukewarm by lunchtime.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-11 15:19:07</DATE>
  <INFO>model-written</INFO>
  <TEXT>Our old dog still insists on inspecting every lamp post.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-13 12:38:55</DATE>
  <INFO>model-written</INFO>
  <TEXT>The bridge is open again, so the short loop is back on.</TEXT>
</WRITING>
<WRITING>
  <TITLE>We said goodbye to our dog today</TITLE>
  <DATE>2025-09-14 17:47:36</DATE>
  <INFO>model-written</INFO>
  <TEXT>Fourteen years old and a good boy to the end. The house is very quiet.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-16 17:07:41</DATE>
  <INFO>model-written</INFO>
  <TEXT>Thank you all for the kind words. We had a cry and then looked through the puppy photos and laughed.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-20 10:01:59</DATE>
  <INFO>model-written</INFO>
  <TEXT>We gave his bed and the spare food to the shelter. They were so glad of it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-24 11:46:10</DATE>
  <INFO>model-written</INFO>
  <TEXT>The coast path is lovely in October, and the cafe at the lighthouse stays open.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-28 01:54:25</DATE>
  <INFO>model-written</INFO>
  <TEXT>Change at the junction and sit on the left for the sea view.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-02 09:14:05</DATE>
  <INFO>model-written</INFO>
  <TEXT>Bled the radiators and the upstairs is finally warm.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Started walking dogs for the shelter on Saturdays</TITLE>
  <DATE>2025-10-04 17:21:42</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-09 13:13:28</DATE>
  <INFO>model-written</INFO>
  <TEXT>This week I had a greyhound who is afraid of leaves.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-13 16:27:34</DATE>
  <INFO>model-written</INFO>
  <TEXT>Pub quiz report: second place, undone by a round on flags.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-17 10:07:06</DATE>
  <INFO>model-written</INFO>
  <TEXT>My brother is visiting, so we are doing all the museums that I never go to.</TEXT>
</WRITING>
<WRITING>
  <TITLE>You can all guess what happened</TITLE>
  <DATE>2025-10-19 18:37:24</DATE>
  <INFO>model-written</INFO>
  <TEXT>The greyhound lives here now. She has taken the sofa.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-23 22:55:16</DATE>
  <INFO>model-written</INFO>
  <TEXT>A raised bowl and a warm coat are all that she needed. She sleeps eighteen hours a day.</TEXT>
</WRITING>
</INDIVIDUAL>
