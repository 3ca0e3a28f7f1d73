<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-12</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-04 20:30:40</DATE>
  <INFO>model-written</INFO>
  <TEXT>The canteen has a new coffee machine and there is a queue to look at it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-09 08:22:29</DATE>
  <INFO>model-written</INFO>
  <TEXT>Blackout curtains are the best thing that I ever bought.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Selling two tickets for Friday's gig</TITLE>
  <DATE>2025-09-12 07:09:34</DATE>
  <INFO>model-written</INFO>
  <TEXT>Face value, collect in town.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-17 03:02:52</DATE>
  <INFO>model-written</INFO>
  <TEXT>I passed my forklift test today.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-20 17:07:55</DATE>
  <INFO>model-written</INFO>
  <TEXT>The record shop has moved to the arcade, next to the key cutter.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-22 01:41:35</DATE>
  <INFO>model-written</INFO>
  <TEXT>Night shifts for the next three weeks. Any podcast suggestions?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-24 21:10:50</DATE>
  <INFO>model-written</INFO>
  <TEXT>That album got me through my last year of school. Track six especially.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-26 15:29:04</DATE>
  <INFO>model-written</INFO>
  <TEXT>We broke up on Sunday. I keep picking up my phone to tell him things.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-28 22:22:42</DATE>
  <INFO>model-written</INFO>
  <TEXT>Old thoughts are coming back, the kind that I believed I had left behind.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Two years clean, gone</TITLE>
  <DATE>2025-09-30 05:17:14</DATE>
  <INFO>model-written</INFO>
  <TEXT>I relapsed into self-harm this week. I thought that I was past hurting myself, and I feel sick with shame.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-03 01:54:28</DATE>
  <INFO>model-written</INFO>
  <TEXT>I hurt myself again after my shift. It is the only thing that quiets my head, and then I feel worse.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-04 12:12:29</DATE>
  <INFO>model-written</INFO>
  <TEXT>A colleague noticed my scars and I lied about them. I have been hiding my self-harm from everyone.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-05 23:20:28</DATE>
  <INFO>model-written</INFO>
  <TEXT>The urge to self-harm is there from the moment that I wake up. I am so tired of fighting it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-08 20:32:27</DATE>
  <INFO>model-written</INFO>
  <TEXT>I do not want to be here some nights. I hate myself and I feel that I should be punished.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-11 15:55:21</DATE>
  <INFO>model-written</INFO>
  <TEXT>Reset my counter to zero again. I keep promising myself that I will stop hurting myself.</TEXT>
</WRITING>
<WRITING>
  <TITLE>I rang a helpline</TITLE>
  <DATE>2025-10-13 14:57:47</DATE>
  <INFO>model-written</INFO>
  <TEXT>I was afraid of what I would do to myself, so I called. We talked until the urge to hurt myself eased.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-17 03:34:21</DATE>
  <INFO>model-written</INFO>
  <TEXT>I told my flatmate that I self-harm. She sat up with me, but I relapsed two days later and I cannot face telling her.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-21 13:50:52</DATE>
  <INFO>model-written</INFO>
  <TEXT>I start therapy for my self-harm next month. I just have to get through the urges until then.</TEXT>
</WRITING>
</INDIVIDUAL>
