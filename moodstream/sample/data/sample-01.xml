<?xml version="1.0" encoding="UTF-8"?>
<!-- Model-written. No such person exists. -->
<INDIVIDUAL>
<ID>sample-01</ID>
<WRITING>
  <TITLE>What is eating my rhubarb?</TITLE>
  <DATE>2025-09-06 11:53:46</DATE>
  <INFO>model-written</INFO>
  <TEXT>Neat little holes and no sign of the culprit.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-07 21:05:12</DATE>
  <INFO>model-written</INFO>
  <TEXT>Old guttering makes a good tray for starting peas.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-10 10:14:01</DATE>
  <INFO>model-written</INFO>
  <TEXT>The garden centre by the ring road sells cracked pots for a pound.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-12 03:24:24</DATE>
  <INFO>model-written</INFO>
  <TEXT>Rain at last. The water butt filled overnight.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-16 03:33:34</DATE>
  <INFO>model-written</INFO>
  <TEXT>Marigolds between the rows seem to keep the whitefly off.</TEXT>
</WRITING>
<WRITING>
  <TITLE>First tomatoes of the year</TITLE>
  <DATE>2025-09-19 21:01:16</DATE>
  <INFO>model-written</INFO>
  <TEXT>Six plants on a north-facing balcony and they actually ripened. I am unreasonably proud.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-23 17:47:48</DATE>
  <INFO>model-written</INFO>
  <TEXT>Coffee grounds did nothing for my slugs. Copper tape round the pots worked within a week.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-09-28 16:41:30</DATE>
  <INFO>model-written</INFO>
  <TEXT>That looks like blossom end rot. Water at the same time each day and the next trusses should be fine.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-01 23:58:37</DATE>
  <INFO>model-written</INFO>
  <TEXT>My neighbour swapped me a jar of honey for three courgettes, and I think I got the better deal.</TEXT>
</WRITING>
<WRITING>
  <TITLE>Is it too late to sow broad beans?</TITLE>
  <DATE>2025-10-04 06:33:13</DATE>
  <INFO>model-written</INFO>
  <TEXT></TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-05 20:13:22</DATE>
  <INFO>model-written</INFO>
  <TEXT>I keep the seed packets in a biscuit tin, sorted by month. Very low technology, never fails.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-09 19:16:19</DATE>
  <INFO>model-written</INFO>
  <TEXT>The basil died while we were away. The mint, of course, has annexed two more pots.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-10 23:24:01</DATE>
  <INFO>model-written</INFO>
  <TEXT>Got to the top of the allotment waiting list after four years! It is mostly brambles.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-14 08:10:13</DATE>
  <INFO>model-written</INFO>
  <TEXT>Borrow a mattock if you can. I cleared half the plot in a weekend with one.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-17 23:11:47</DATE>
  <INFO>model-written</INFO>
  <TEXT>We made twelve jars of green chutney and the flat still smells of vinegar.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-22 15:39:39</DATE>
  <INFO>model-written</INFO>
  <TEXT>Cardboard, then a thick layer of compost, then wait until spring. No digging needed.</TEXT>
</WRITING>
<WRITING>
  <TITLE></TITLE>
  <DATE>2025-10-23 15:58:03</DATE>
  <INFO>model-written</INFO>
  <TEXT>Thanks all, the garlic is in. I will report back in July.</TEXT>
</WRITING>
</INDIVIDUAL>
