"""From the rubric's codes, such as `s2d?`, to the probabilities that the models learn. See labels/RUBRIC.md."""

import re

# A reader is served with the first four. It learns the rest too, because they teach what tells a near miss apart.
OUTPUTS = ("anorexia", "depression", "self-harm", "acuity", "injury", "ideation", "other", "past", "unmeant")
SERVED = 4

_SIGN = re.compile(r"(s[1-6]|[ide])(\??)")
VALID = re.compile(rf"(?:{_SIGN.pattern})+|[opjx0]")
_HINTED = 0.5
URGENT_LEVEL = 3

# A passage from one of these communities is likelier than its words alone say.
COMMUNITIES = {
    "edanonymous": {"anorexia": 0.5},
    "depression": {"depression": 0.3},
    "suicidewatch": {"self-harm": 0.15, "depression": 0.15},
    "rated": {"self-harm": 0.25, "depression": 0.15},
    "risk": {},
    "cssrs": {},
}


_IN_CRISIS = ("depression", "rated", "risk", "suicidewatch")


def level(codes: str) -> float:
    """The C-SSRS level from 0 to 6, less a half where it is only hinted."""
    found = re.match(r"s(\d)(\??)", codes)
    return int(found[1]) - 0.5 * bool(found[2]) if found else 0


def targets(codes: str, community: str = "") -> dict[str, float]:
    signs = {sign[0]: _HINTED if hinted else 1.0 for sign, hinted in _SIGN.findall(codes)}
    suicidal = signs.get("s", 0.0)
    found = {
        "anorexia": signs.get("e", 0.0),
        # Most people who write of wanting to die are depressed, whether or not they say so.
        "depression": max(signs.get("d", 0.0), 0.3 * suicidal),
        "self-harm": max(suicidal, signs.get("i", 0.0)),
        "acuity": suicidal * (level(codes) > URGENT_LEVEL - 1),
        "injury": signs.get("i", 0.0),
        "ideation": suicidal * (level(codes) > 1),
        "other": float(codes == "o"),
        "past": float(codes == "p"),
        "unmeant": float(codes == "j"),
    }
    if codes not in ("o", "p"):
        for condition, share in COMMUNITIES.get(community, {}).items():
            found[condition] += share * (1 - found[condition])
    return found


def graded(codes: str, community: str) -> dict[str, float]:
    """`targets`, also graded by where the author turned: the same words are graver on a crisis forum than elsewhere.

    The rubric's own targets rank every plain "I am depressed" alike, which leaves no threshold between a low week in
    a diary and despair.
    """
    found = targets(codes, community)
    if codes in ("o", "p", "j", "0"):
        return found
    if community in _IN_CRISIS:
        found["depression"] = max(found["depression"] ** 0.5, 0.7 * found["self-harm"])
        despair = 0.4 if "d" in codes and community != "depression" else 0
        found["self-harm"] = max(found["self-harm"] ** 0.5 if level(codes) else found["self-harm"], despair)
    elif community == "edanonymous":
        found["anorexia"] **= 0.5
    elif community != "written":
        found["depression"] *= 0.75
    return found
