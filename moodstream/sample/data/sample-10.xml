<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-10</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-07 16:24:04</DATE>
  <INFO>model-written</INFO>
  <TEXT>The new studio has a sprung floor and my ankles are grateful.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-10 11:17:23</DATE>
  <INFO>model-written</INFO>
  <TEXT>Cheap seats at the back still have a good view of the patterns.</TEXT>
</WRITING>
<WRITING>
  <TITLE>What do you listen to on a long commute?</TITLE>
  <DATE>2025-09-14 05:30:37</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-17 04:24:18</DATE>
  <INFO>model-written</INFO>
  <TEXT>I teach the under-sevens on Saturdays. It is mostly skipping.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-21 04:42:43</DATE>
  <INFO>model-written</INFO>
  <TEXT>We finally painted the hallway, in a very brave green.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-25 01:42:35</DATE>
  <INFO>model-written</INFO>
  <TEXT>Our dance school is doing a winter show and I have a small solo.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-26 18:20:23</DATE>
  <INFO>model-written</INFO>
  <TEXT>Does anyone have tips for sewing ribbons so that they stay flat?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-27 21:46:54</DATE>
  <INFO>model-written</INFO>
  <TEXT>Someone made a remark about my costume fitting, and I have not stopped thinking about it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-30 19:13:14</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have a list of safe foods and it gets shorter every week. I eat alone so that nobody sees how little it is.</TEXT>
</WRITING>
<WRITING>
  <TITLE>I think I am relapsing</TITLE>
  <DATE>2025-10-04 03:31:01</DATE>
  <INFO>model-written</INFO>
  <TEXT>I had anorexia at fifteen and the voice is back. I am restricting every day and lying to my partner about meals.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-07 05:31:11</DATE>
  <INFO>model-written</INFO>
  <TEXT>I keep losing weight and it is never enough. I check my body in every window that I pass and I only see fat.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-10 18:49:13</DATE>
  <INFO>model-written</INFO>
  <TEXT>I ate a normal lunch and felt so guilty and disgusting that I did not eat again until the next night.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-12 22:12:19</DATE>
  <INFO>model-written</INFO>
  <TEXT>I am dizzy whenever I stand up, but being hungry is the only thing that makes me feel in control.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-15 11:50:25</DATE>
  <INFO>model-written</INFO>
  <TEXT>My teacher will not let me dance until I gain weight. The thought of gaining terrifies me more than losing the solo.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-17 03:40:47</DATE>
  <INFO>model-written</INFO>
  <TEXT>I cancelled dinner with my friends again. My eating disorder has taken everything except counting calories.</TEXT>
</WRITING>
<WRITING>
  <TITLE>On the waiting list</TITLE>
  <DATE>2025-10-19 16:35:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have been referred back to the eating disorder clinic. I am underweight again and I still feel that I have to get thinner before I deserve help.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-23 18:52:59</DATE>
  <INFO>model-written</INFO>
  <TEXT>I stared at one of my fear foods for an hour and put it back. I am so tired of being anorexic.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-26 01:20:02</DATE>
  <INFO>model-written</INFO>
  <TEXT>I want to get better, but I panic at every meal and I am still starving myself.</TEXT>
</WRITING>
</INDIVIDUAL>
