<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-04</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-07 15:56:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>The chemistry revision videos on that channel are really clear.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-09 19:35:25</DATE>
  <INFO>model-written</INFO>
  <TEXT>I play second clarinet, so mostly I count rests.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-12 15:46:17</DATE>
  <INFO>model-written</INFO>
  <TEXT>Our cat has learned to open the airing cupboard.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-15 09:09:18</DATE>
  <INFO>model-written</INFO>
  <TEXT>Highlighters do nothing for me, but past papers help.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-19 22:43:39</DATE>
  <INFO>model-written</INFO>
  <TEXT>The coach to the concert leaves at half past eight.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-23 23:27:08</DATE>
  <INFO>model-written</INFO>
  <TEXT>Which of these two fonts looks better on a poster for a school concert?</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-28 01:02:22</DATE>
  <INFO>model-written</INFO>
  <TEXT>Exams finish on the twelfth, then I am free for the summer.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-01 10:19:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>I started cutting out snacks to be healthier, and now I count everything that I eat.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-06 00:06:18</DATE>
  <INFO>model-written</INFO>
  <TEXT>I told my mum I had eaten at a friend's house. I had not eaten all day, and I felt proud of it.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Terrified of dinner</TITLE>
  <DATE>2025-10-07 05:07:59</DATE>
  <INFO>model-written</INFO>
  <TEXT>I have been restricting for months and I am scared of gaining any weight at all. Everyone says that I am too thin but I look in the mirror and feel huge.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-11 03:04:16</DATE>
  <INFO>model-written</INFO>
  <TEXT>I weigh myself over and over and the number decides whether I am allowed to eat. I reached my goal weight and just set a lower one.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-13 14:25:21</DATE>
  <INFO>model-written</INFO>
  <TEXT>I am cold all the time, my hair is falling out and my periods have stopped, and I still feel too fat to deserve food.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-17 01:18:04</DATE>
  <INFO>model-written</INFO>
  <TEXT>I cried over a slice of birthday cake. My eating disorder would not let me have one bite.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-20 13:38:23</DATE>
  <INFO>model-written</INFO>
  <TEXT>I skipped the class picnic because I could not know the calories. I think about food every minute and I am starving myself anyway.</TEXT>
</WRITING>
<WRITING>
  <TITLE>They used the word</TITLE>
  <DATE>2025-10-22 14:50:08</DATE>
  <INFO>model-written</INFO>
  <TEXT>The doctor says that I am underweight and that I have anorexia. I do not feel sick enough to have it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-25 20:18:06</DATE>
  <INFO>model-written</INFO>
  <TEXT>I followed my meal plan for a day and the guilt was unbearable, so I am restricting again.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-30 04:13:34</DATE>
  <INFO>model-written</INFO>
  <TEXT>Part of me wants to recover from anorexia and part of me is terrified of what my body will look like.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-11-02 10:47:46</DATE>
  <INFO>model-written</INFO>
  <TEXT>I fainted in class after fasting, and my first thought was that I hoped nobody would make me eat.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-11-03 23:23:19</DATE>
  <INFO>model-written</INFO>
  <TEXT>I hate my body so much. I wish I could eat one meal without panicking about my weight.</TEXT>
</WRITING>
</INDIVIDUAL>
