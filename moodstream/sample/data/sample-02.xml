<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-02</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-06 07:47:13</DATE>
  <INFO>model-written</INFO>
  <TEXT>You can renew a railcard in the app now, which saves the queue.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-08 17:06:10</DATE>
  <INFO>model-written</INFO>
  <TEXT>We lost four-two but I scored, so I am calling it a draw.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Best pub for a Sunday roast?</TITLE>
  <DATE>2025-09-13 07:11:44</DATE>
  <INFO>model-written</INFO>
  <TEXT>Walking distance from the station if possible.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-14 22:05:00</DATE>
  <INFO>model-written</INFO>
  <TEXT>Try restarting the router before you ring them.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-17 20:18:44</DATE>
  <INFO>model-written</INFO>
  <TEXT>That film is worth seeing on a big screen.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-19 00:46:01</DATE>
  <INFO>model-written</INFO>
  <TEXT>Does anyone know whether the number 14 bus still stops by the library?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-20 04:01:04</DATE>
  <INFO>model-written</INFO>
  <TEXT>I watched the whole series last year. The second season is the best one.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-21 07:43:24</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have been tired for weeks, however much I sleep. Probably just the winter.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-26 06:19:13</DATE>
  <INFO>model-written</INFO>
  <TEXT>Skipped five-a-side again. I used to look forward to it all week and now I cannot make myself care.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Nothing feels like anything</TITLE>
  <DATE>2025-09-30 13:10:09</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have been depressed for about three months. I wake up heavy and empty, and I lie there until noon because I cannot see the point of getting up.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-01 14:30:35</DATE>
  <INFO>model-written</INFO>
  <TEXT>My friends have stopped inviting me and I do not blame them. I feel worthless and like a burden to everyone.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-04 22:01:35</DATE>
  <INFO>model-written</INFO>
  <TEXT>I cried in the supermarket today for no reason. I feel so hopeless and alone all the time.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-07 05:34:15</DATE>
  <INFO>model-written</INFO>
  <TEXT>I called in sick again. My depression is so bad that I have not showered or left my room in four days.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-10 19:02:45</DATE>
  <INFO>model-written</INFO>
  <TEXT>Everyone says it gets better. I have felt numb and sad for so long that I do not remember what better was like.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-11 23:16:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>I cannot concentrate, I cannot sleep, and I hate myself for wasting every single day.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Saw the doctor</TITLE>
  <DATE>2025-10-16 04:06:59</DATE>
  <INFO>model-written</INFO>
  <TEXT>I finally said it out loud and was diagnosed with depression. I start antidepressants tomorrow, though I doubt anything can help me.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-18 12:24:09</DATE>
  <INFO>model-written</INFO>
  <TEXT>Two weeks on the tablets and I still feel empty. Getting out of bed takes everything I have.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-22 04:10:28</DATE>
  <INFO>model-written</INFO>
  <TEXT>My sister came round and did the washing up. I wanted to feel grateful and I just felt nothing.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-26 04:22:56</DATE>
  <INFO>model-written</INFO>
  <TEXT>I am so tired of being this depressed. I miss the person I used to be.</TEXT>
</WRITING>
</INDIVIDUAL>
