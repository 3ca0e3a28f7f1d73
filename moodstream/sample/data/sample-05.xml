<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-05</ID>
<WRITING>
  <TITLE>Is a running watch worth it for a beginner?</TITLE>
  <DATE>2025-09-07 18:02:41</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-09 09:45:48</DATE>
  <INFO>model-written</INFO>
  <TEXT>The towpath is flat and well lit as far as the second lock.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-11 09:36:13</DATE>
  <INFO>model-written</INFO>
  <TEXT>Wool socks cured my blisters.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-15 13:28:14</DATE>
  <INFO>model-written</INFO>
  <TEXT>Got a place in the autumn marathon through the ballot!</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-18 22:44:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>A head torch makes the early starts much nicer.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Week one of marathon training</TITLE>
  <DATE>2025-09-22 04:42:12</DATE>
  <INFO>model-written</INFO>
  <TEXT>Three easy runs and a long one on Sunday. My calves have filed a complaint.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-26 04:01:12</DATE>
  <INFO>model-written</INFO>
  <TEXT>Eat before the long run. Porridge and a banana two hours ahead works for me.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-27 08:19:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>I am hungry all the time on this plan. Had two dinners yesterday and regret nothing.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-01 04:40:35</DATE>
  <INFO>model-written</INFO>
  <TEXT>Go up half a size in shoes, since your feet swell after an hour.</TEXT>
</WRITING>
<WRITING>
  <TITLE>New best at the park 5k, by eleven seconds!</TITLE>
  <DATE>2025-10-02 11:00:34</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-05 07:56:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>Rest days are training too. I ignored that last year and lost a month to shin splints.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-10 01:28:49</DATE>
  <INFO>model-written</INFO>
  <TEXT>I lost a little weight at first and then it levelled off. I go by how my legs feel, not by the scales.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-14 15:52:08</DATE>
  <INFO>model-written</INFO>
  <TEXT>Our club does hills on Tuesdays and then everybody goes for pizza.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-19 04:04:18</DATE>
  <INFO>model-written</INFO>
  <TEXT>Twenty miles done in the rain. Tired, happy, and now in the bath.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-22 13:23:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>The taper is making me restless, so I have cleaned the entire kitchen.</TEXT>
</WRITING>
<WRITING>
  <TITLE>I finished!</TITLE>
  <DATE>2025-10-27 11:38:33</DATE>
  <INFO>model-written</INFO>
  <TEXT>Four hours and nine minutes. The crowd at mile 23 carried me home.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-29 12:27:05</DATE>
  <INFO>model-written</INFO>
  <TEXT>Walking down the stairs backwards today. Already looking at spring races.</TEXT>
</WRITING>
</INDIVIDUAL>
