<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-08</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-08 10:39:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>New strings make even a cheap guitar sound good.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-13 05:27:40</DATE>
  <INFO>model-written</INFO>
  <TEXT>We took the children to the transport museum and they loved the trams.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Which drill for putting up shelves in brick?</TITLE>
  <DATE>2025-09-17 22:39:21</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-20 22:52:52</DATE>
  <INFO>model-written</INFO>
  <TEXT>The bypass is closed all weekend, so go through the village.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-24 17:36:12</DATE>
  <INFO>model-written</INFO>
  <TEXT>I learned that song from a library book in about a month.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-29 08:57:48</DATE>
  <INFO>model-written</INFO>
  <TEXT>The trick with that printer is to clean the rollers. Ours jammed daily until I did.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Made redundant after eleven years</TITLE>
  <DATE>2025-09-30 13:02:14</DATE>
  <INFO>model-written</INFO>
  <TEXT>They closed the whole site. I suppose I need to learn how to write a CV again.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-02 22:28:33</DATE>
  <INFO>model-written</INFO>
  <TEXT>Thirty applications and no replies. I have stopped setting an alarm.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-07 19:00:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have not touched my guitar in two months. I look at it and feel nothing at all.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-09 20:48:59</DATE>
  <INFO>model-written</INFO>
  <TEXT>I think that I am depressed. I feel like a failure every waking minute, and I cannot imagine it ever changing.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-14 05:01:33</DATE>
  <INFO>model-written</INFO>
  <TEXT>I lie awake at four going over everything that I have done wrong. Then I sleep all day and hate myself for that too.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Pretending for the children</TITLE>
  <DATE>2025-10-18 18:08:38</DATE>
  <INFO>model-written</INFO>
  <TEXT>I smile at breakfast and then sit in the car and cry. My depression has never been this bad, and I feel completely hopeless.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-20 20:28:20</DATE>
  <INFO>model-written</INFO>
  <TEXT>I do not answer the phone any more. I have nothing to say and I only drag people down.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-22 09:48:45</DATE>
  <INFO>model-written</INFO>
  <TEXT>Food tastes of nothing, music sounds like noise, and I am exhausted and empty all the time.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-26 18:03:42</DATE>
  <INFO>model-written</INFO>
  <TEXT>I had an interview and could not get out of bed for it. I feel so worthless.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-29 07:14:29</DATE>
  <INFO>model-written</INFO>
  <TEXT>My therapist says that it is major depression. I have been on medication for a month and I still feel numb and alone.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-30 11:58:06</DATE>
  <INFO>model-written</INFO>
  <TEXT>Every day is the same grey weight. I cannot remember the last time I was happy.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-31 22:13:43</DATE>
  <INFO>model-written</INFO>
  <TEXT>I walked to the end of the road today. It is the first time that my depression has let me outside in a week.</TEXT>
</WRITING>
</INDIVIDUAL>
