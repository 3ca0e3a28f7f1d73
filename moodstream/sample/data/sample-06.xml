<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-06</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-06 06:08:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>I drew the view from the bus every morning this week.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-08 15:11:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>A kneaded eraser is much kinder to the paper.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Which animated films have the best backgrounds?</TITLE>
  <DATE>2025-09-09 16:59:06</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-11 22:02:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>Hands are impossible. I give everyone pockets.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-16 04:37:44</DATE>
  <INFO>model-written</INFO>
  <TEXT>Thanks, I will try a softer pencil for the shadows.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-20 12:29:11</DATE>
  <INFO>model-written</INFO>
  <TEXT>Can anyone recommend a cheap sketchbook that takes ink without bleeding through?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-22 22:17:58</DATE>
  <INFO>model-written</INFO>
  <TEXT>We moved town in August, so I am the new one at college again.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-26 09:12:08</DATE>
  <INFO>model-written</INFO>
  <TEXT>There is a lot of shouting at home lately. I mostly stay in my room with headphones on.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-30 12:01:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>I get so overwhelmed that I do not know what to do with myself, and I take it out on me.</TEXT>
</WRITING>
<WRITING>
  <TITLE>I have never told anyone</TITLE>
  <DATE>2025-10-03 14:05:55</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have been self-harming since the spring. I hurt myself when the feelings get too loud, and afterwards I feel so ashamed.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-08 02:14:45</DATE>
  <INFO>model-written</INFO>
  <TEXT>I wear long sleeves every day so that nobody sees my scars. I am running out of excuses.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-11 05:41:42</DATE>
  <INFO>model-written</INFO>
  <TEXT>I was nineteen days clean and I relapsed last night. I hate myself for it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-15 00:33:39</DATE>
  <INFO>model-written</INFO>
  <TEXT>The urges to hurt myself are really strong tonight. I am trying to draw until they pass.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-17 15:46:38</DATE>
  <INFO>model-written</INFO>
  <TEXT>I feel like I deserve the pain. Sometimes I think that everyone would be better off without me.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-21 23:35:05</DATE>
  <INFO>model-written</INFO>
  <TEXT>I self-harmed again after the argument. I want to stop and I do not know how.</TEXT>
</WRITING>
<WRITING>
  <TITLE>How do I tell a counsellor?</TITLE>
  <DATE>2025-10-26 16:16:07</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have an appointment on Friday and I want to say that I self-harm, but I am scared that they will ring my parents.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-27 17:06:00</DATE>
  <INFO>model-written</INFO>
  <TEXT>I could not say it. I went home and hurt myself, and now I feel even more alone.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-31 00:58:43</DATE>
  <INFO>model-written</INFO>
  <TEXT>I wrote it on a note and handed it over this time. I still want to hurt myself most nights.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-11-04 03:37:00</DATE>
  <INFO>model-written</INFO>
  <TEXT>Five days clean from self-harm. The urges have not gone, but I am counting.</TEXT>
</WRITING>
</INDIVIDUAL>
