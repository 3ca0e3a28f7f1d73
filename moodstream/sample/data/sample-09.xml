<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-09</ID>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-02 20:25:50</DATE>
  <INFO>model-written</INFO>
  <TEXT>Rinse the rice until the water runs clear.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-06 14:24:11</DATE>
  <INFO>model-written</INFO>
  <TEXT>The market has the first blackberries in.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Is a rice cooker worth the cupboard space?</TITLE>
  <DATE>2025-09-07 16:31:24</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-10 09:28:32</DATE>
  <INFO>model-written</INFO>
  <TEXT>Leftover mash makes very good fishcakes.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-12 21:49:12</DATE>
  <INFO>model-written</INFO>
  <TEXT>I keep parmesan rinds in the freezer for soup.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Sourdough attempt number five</TITLE>
  <DATE>2025-09-15 12:56:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>It finally has an ear! The secret was a longer cold proof.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-17 04:53:20</DATE>
  <INFO>model-written</INFO>
  <TEXT>Cut the butter into cubes and freeze it for ten minutes first.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-21 23:52:56</DATE>
  <INFO>model-written</INFO>
  <TEXT>A sharp knife is safer than a blunt one. I nicked my thumb on a squash last week proving it.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-24 02:46:04</DATE>
  <INFO>model-written</INFO>
  <TEXT>You can swap the buttermilk for yoghurt thinned with a little water.</TEXT>
</WRITING>
<WRITING>
  <TITLE>What do I do with four kilos of plums?</TITLE>
  <DATE>2025-09-27 04:55:40</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-29 23:12:12</DATE>
  <INFO>model-written</INFO>
  <TEXT>Plum crumble, plum jam and plum sauce. My family has asked for a break from plums.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-01 09:19:38</DATE>
  <INFO>model-written</INFO>
  <TEXT>Toast the spices whole and grind them afterwards. It makes a real difference.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-03 09:43:00</DATE>
  <INFO>model-written</INFO>
  <TEXT>I ate far too much at my aunt's and I would do it again.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-05 08:57:49</DATE>
  <INFO>model-written</INFO>
  <TEXT>Cast iron is fine with soap. Just dry it on the hob.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-07 22:07:55</DATE>
  <INFO>model-written</INFO>
  <TEXT>My daughter made her first omelette today and it was better than mine.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-12 02:56:14</DATE>
  <INFO>model-written</INFO>
  <TEXT>Salt the aubergine if you like, but modern ones are rarely bitter.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-14 03:25:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>Twelve for lunch on Sunday and one oven. Wish me luck.</TEXT>
</WRITING>
</INDIVIDUAL>
