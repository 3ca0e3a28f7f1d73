<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-03</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-06 15:56:43</DATE>
  <INFO>model-written</INFO>
  <TEXT>Controller drift again. This is my third one in two years.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-09 18:17:29</DATE>
  <INFO>model-written</INFO>
  <TEXT>The map in this game is enormous and I have seen about a tenth of it.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Any good two-player games for a rainy weekend?</TITLE>
  <DATE>2025-09-12 03:54:49</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-14 11:46:33</DATE>
  <INFO>model-written</INFO>
  <TEXT>Turn off motion blur, it looks much better.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-18 06:42:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have spent longer in the character creator than in the story.</TEXT>
</WRITING>
<WRITING>
  <TITLE>This boss is killing me</TITLE>
  <DATE>2025-09-21 00:54:46</DATE>
  <INFO>model-written</INFO>
  <TEXT>Forty attempts and I still die in the second phase. Is there a trick to the sweeping attack?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-22 04:02:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>Roll towards him, not away. It feels wrong but it works every time.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-25 16:39:10</DATE>
  <INFO>model-written</INFO>
  <TEXT>The patch cut my build's damage by a third. I am devastated, I may never recover. Anyway, trying a mage now.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-30 01:41:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>I would die for a proper remaster of the first game.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Finally beat him!</TITLE>
  <DATE>2025-10-04 23:13:59</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-06 13:47:47</DATE>
  <INFO>model-written</INFO>
  <TEXT>My team lost nine ranked matches in a row, which is honestly impressive.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-08 16:52:15</DATE>
  <INFO>model-written</INFO>
  <TEXT>Sixty frames a second on a six-year-old card if you turn the shadows down.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-13 12:31:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>The ending is bleak, but the soundtrack is the best thing they have ever made.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-16 07:41:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>We play on Thursday evenings and need one more healer. Beginners are welcome.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-18 01:17:51</DATE>
  <INFO>model-written</INFO>
  <TEXT>I fell off the same cliff three times while my friend laughed at me on voice chat.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-21 01:44:59</DATE>
  <INFO>model-written</INFO>
  <TEXT>Wait for the sale. It is a good twelve hours but not worth the full price.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-25 02:41:02</DATE>
  <INFO>model-written</INFO>
  <TEXT>Built my first keyboard this weekend, and only two of the keys are upside down.</TEXT>
</WRITING>
</INDIVIDUAL>
