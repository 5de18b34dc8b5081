"""Writes random hooks, in the Python and NumPy that scientists use, mistakes included."""

import random
import re

# A capital word in braces is filled from its own list. Entries that come first end the recursion.
LEAVES = {
    "NUMBER": "self.x | self.y | self.x | {INT} | {BOOL} | {FLOAT} | {FLOAT} | self.p[{INDEX}] | self.w[{INDEX}] | self.m[1, {INDEX}] | self.levels[{INDEX}] | {LOCAL} | {LOCAL} | {LOCAL} | {HELD}[{INDEX}] | self.values[{SIDE}]",
    "INT": "self.n | self.k | 0 | 1 | 2 | 3 | (-1) | 7 | self.counts[{INDEX}] | self.small[{INDEX}] | len(self.p) | {COUNTER}",
    "BOOL": "self.flag | True | False | self.mask[{INDEX}] | (self.x > 0) | (self.p[0] > self.y)",
    "ROW": "self.p | self.q | self.p | self.w | self.counts | self.mask | self.small | self.m[0] | TABLE | {ARRAY} | {ARRAY}",
    "DOUBLES": "self.p | self.q | self.m[1] | self.p[::-1] | TABLE",
    "GRID": "self.m | self.m | self.square | self.m.T | self.m[:, ::-1] | self.m[1:]",
    "MASK": "self.mask | (self.p > 0) | (self.q < self.x) | (~self.mask)",
    "LIST": "self.levels | STEPS | [self.x, self.y] | [1, 2, 0, 3] | {LISTED} | self.past",
}
BRANCHES = {
    "NUMBER": """({NUMBER} {OPERATOR} {NUMBER}) | ({NUMBER} {OPERATOR} {NUMBER}) | ({NUMBER} {OPERATOR} {NUMBER})
        | ({NUMBER} {SIMPLE} {NUMBER}) | ({NUMBER} {SIMPLE} {NUMBER}) | (-{NUMBER}) | (+{NUMBER}) | abs({NUMBER}) | {INT} | {BOOL}
        | ({NUMBER} ** {EXPONENT}) | min({NUMBER}, {NUMBER}) | max({NUMBER}, {NUMBER}) | max({NUMBER}, 0, {NUMBER})
        | ({NUMBER} if {BOOL} else {NUMBER}) | ({NUMBER} or {NUMBER}) | ({NUMBER} and {NUMBER}) | float({NUMBER})
        | round({NUMBER}, {INDEX}) | math.{MATH}({NUMBER}) | math.{MATH}({NUMBER}) | math.{MATH2}({NUMBER}, {NUMBER})
        | np.{UFUNC}({NUMBER}) | np.{UFUNC2}({NUMBER}, {NUMBER}) | np.clip({NUMBER}, {NUMBER}, {NUMBER})
        | np.{KIND}({NUMBER}) | {ROW}[{INT}] | {ROW}[{INDEX}] | {GRID}[{INT}, {INDEX}] | {ROW}.{REDUCTION}() | np.{REDUCTION}({ROW})
        | {GRID}.{REDUCTION}() | np.{REDUCTION}({LIST}) | np.{SUMMARY}({ROW}) | ({ROW} @ {ROW}) | np.dot({DOUBLES}, {DOUBLES})
        | {FOLD}({ROW}) | {FOLD}({LIST}) | {FOLD}(({NUMBER}, {NUMBER})) | {LIST}[{INT}] | ({NUMBER}, {NUMBER})[{INT} % 2] | (1, *({NUMBER}, 2.5, {NUMBER})[1:])[{INDEX}]
        | np.where({BOOL}, {NUMBER}, {NUMBER}) | divmod({NUMBER}, {NUMBER})[1] | (self.limit or {NUMBER})
        | ({NUMBER} if self.limit is None else self.limit) | helper({NUMBER}) | helper({NUMBER}, by={NUMBER}) | self.scaled({NUMBER})
        | SETTINGS["gain"] | SETTINGS[self.mode] | MIXED[{INDEX}] | HALF | math.pi | np.finfo(float).eps | self.p[0].item()
        | (lambda z: z * {NUMBER})({NUMBER}) | rng.{DRAW} | rng.{DRAW}
        | {HELD}[{INT}] | {FOLD}({HELD}) | np.{REDUCTION}({HELD}) | np.dot({HELD}, {DOUBLES}) | {HELD}.pop() | self.recent.popleft() | self.past.pop({INDEX})
        | self.by_side[{INT}] | self.by_side.get({INT}, {NUMBER}) | {FOLD}(self.values.values()) | self.pairs[{INT}][{INDEX}] | (self.last or {NUMBER})
        | {{"left": {NUMBER}, "right": {NUMBER}}}[{SIDE}] | PORTS[{INT}] | PORTS.get({INT}, {NUMBER}) | {FOLD}(z * {NUMBER} for z in {HELD})
        | sum(a * b for a, b in self.pairs if a) | special.{SPECIAL}({NUMBER}) | special.logsumexp({DOUBLES}) | special.logsumexp({LIST})
        | norm.{NORMAL}({NUMBER}) | norm.{NORMAL}({NUMBER}, {NUMBER}, scale={NUMBER}) | np.quantile({DOUBLES}, {NUMBER} % 1) | np.percentile({LIST}, {INT})
        | np.median({HELD}) | np.interp({NUMBER}, TABLE, {ROW}) | np.interp({NUMBER}, [0, 1], [{NUMBER}, 2])""",
    "INT": """({INT} {WHOLE} {INT}) | ({INT} {WHOLE} {INT}) | ({BOOL} {WHOLE} {BOOL}) | (~{INT}) | (~{BOOL}) | int({NUMBER}) | round({NUMBER})
        | math.floor({NUMBER}) | math.ceil({NUMBER}) | {ROW}.argmax() | np.argmin({ROW}) | {ROW}.size | {GRID}.shape[1] | len({LIST})
        | rng.integers({INT}) | rng.integers({INT}, 9) | rng.choice(4) | rng.choice(4, p=self.shares) | np.count_nonzero({ROW})
        | ({INT} ** {INDEX}) | np.searchsorted(TABLE, {NUMBER}) | ({INT} * 4611686018427387904)
        | len({HELD}) | self.recent.maxlen | {HELD}.count({INT}) | len(self.by_side)""",
    "BOOL": """({NUMBER} {COMPARE} {NUMBER}) | ({NUMBER} {COMPARE} {NUMBER}) | ({NUMBER} < {NUMBER} <= {NUMBER}) | (not {NUMBER})
        | ({BOOL} and {BOOL}) | ({BOOL} or {BOOL}) | ({BOOL} & {BOOL}) | ({BOOL} ^ {BOOL}) | bool({NUMBER}) | math.isnan({NUMBER}) | np.isfinite({NUMBER})
        | {MASK}.any() | np.all({MASK}) | any({ROW}) | all({LIST}) | ({NUMBER} in (0, 1, 0.5)) | ({NUMBER} in {LIST}) | ({INT} not in {{1, 2}})
        | (self.mode == "a") | (self.mode in ("b", "gain")) | ({BOOL} is True) | (self.limit is None) | (rng.random() < 0.5) | bool({ROW}[{SLICE}])
        | bool({HELD}) | ({NUMBER} in {HELD}) | ({INT} in self.by_side) | ({INT} in PORTS) | (self.label == {SIDE}) | (self.last is None) | any(z > self.x for z in {HELD})""",
    "ROW": """({ROW} {OPERATOR} {ROW}) | ({ROW} {SIMPLE} {ROW}) | ({ROW} {OPERATOR} {NUMBER}) | ({NUMBER} {SIMPLE} {ROW}) | ({ROW} {SIMPLE} {LIST})
        | (-{ROW}) | abs({ROW}) | ({ROW} ** {EXPONENT}) | (self.counts {WHOLE} {INT}) | {MASK} | {DOUBLES} | {ROW}[{SLICE}] | {ROW}[::-1] | {ROW}[{MASK}]
        | {ROW}[self.counts % 4] | {ROW}[[0, {INT}, 1, 1]] | {GRID}[{INDEX}] | {GRID}[:, {INT}] | {GRID}[..., 0] | {GRID}[{GRID} > 0] | np.{UFUNC}({ROW})
        | np.{UFUNC}({ROW}) | np.{UFUNC2}({ROW}, {NUMBER}) | np.clip({ROW}, {NUMBER}, {NUMBER}) | np.where({MASK}, {ROW}, {NUMBER})
        | np.where({MASK})[0] | np.{ROWWISE}({ROW}) | np.roll({ROW}, {INT}) | {ROW}.copy() | {ROW}.astype(np.{KIND}) | np.array({LIST})
        | np.asarray({ROW}) | np.array(({NUMBER}, {NUMBER}, 1, 2)) | np.zeros(4) | np.ones({INT} % 6, dtype=int) | np.full(4, {NUMBER})
        | np.zeros_like({ROW}) | np.arange({INT} % 6) | np.linspace(0, {NUMBER}, 4) | np.concatenate(({ROW}[:2], {ROW}[2:]))
        | {GRID}.{REDUCTION}(axis=0) | {GRID}.ravel()[:4] | {GRID}.flatten()[{SLICE}] | ({GRID} @ {DOUBLES}) | np.dot({DOUBLES}[:3], {GRID})
        | np.append({ROW}[1:], {NUMBER}) | rng.normal(0, {NUMBER}, 4) | rng.random(4) | rng.standard_normal({INT} % 6) | rng.uniform(high={NUMBER}, size=4) | rng.permutation(4) | np.interp({ROW}, TABLE, self.q)
        | np.array({HELD}) | ({DOUBLES} {SIMPLE} {HELD}) | special.softmax({ROW}) | special.log_softmax({LIST}) | special.{SPECIAL}({ROW})
        | norm.{NORMAL}({ROW}, loc={NUMBER}) | norm.{NORMAL}({NUMBER}, {DOUBLES}, self.shares) | np.diag({GRID}) | {GRID}.{REDUCTION}(axis=1) | np.r_[{NUMBER}, {ROW}[:2], 0]
        | rng.poisson(self.shares * {INT}) | rng.normal({ROW}, {NUMBER}) | np.log([{NUMBER}, 2, {NUMBER}, True]) | np.dot([{NUMBER}, 1, 2], {GRID})""",
    "DOUBLES": "({DOUBLES} {SIMPLE} {ROW}) | ({DOUBLES} {SIMPLE} {NUMBER}) | np.{UFUNC}({DOUBLES}) | {DOUBLES}[{SLICE}]",
    "GRID": """({GRID} {SIMPLE} {ROW}) | ({GRID} {SIMPLE} {GRID}) | ({GRID} {OPERATOR} {NUMBER}) | np.{UFUNC}({GRID}) | np.outer({ROW}[:3], {ROW})
        | {GRID}[{SLICE}, {SLICE}] | {GRID}.T | {ROW}.reshape(2, -1) | {GRID}.reshape((4, {INT})) | {ROW}[None, :] | {ROW}[:3, None]
        | ({GRID} @ self.square) | np.dot({GRID}, self.square) | np.zeros((3, 4)) | np.array([[1, {NUMBER}, 0, 2], [0, 1, 2, 3]]) | np.eye(4) | np.diag({ROW}) | {GRID}[[0, 2]] | {GRID}.copy()""",
    "MASK": "({ROW} {COMPARE} {NUMBER}) | ({ROW} {COMPARE} {ROW}) | ({MASK} & {MASK}) | ({MASK} + {MASK}) | np.isnan({ROW}) | {MASK}[{SLICE}]",
    "LIST": """[{NUMBER}, {NUMBER}, {NUMBER}, 1] | [z * {NUMBER} for z in {ROW}] | [z for z in {LIST} if z > {NUMBER}] | ([{NUMBER}] * ({INT} % 5))
        | ({LIST} + {LIST}) | list({ROW}) | {LIST}[1:] | sorted({LIST}) | [a * b for a, b in zip({ROW}, {LIST})] | list(range({INT} % 5))
        | self.past[{SLICE}] | list({HELD}) | [z for z in reversed({HELD})] | [k * z for k, z in self.by_side.items()] | (self.past + {LIST})""",
}
WORDS = {
    "FLOAT": "0.0 | 0.5 | 1.0 | 0.15 | (-1.0) | 2.5 | 1e-3 | 1000.0 | (-0.3)",
    "INDEX": "0 | 1 | 2 | -1 | 0 | 1",
    "EXPONENT": "2 | 2 | 0.5 | 3 | -1 | 2.0 | 0 | {NUMBER} | {INT}",
    "SLICE": "1: | :-1 | ::-1 | ::2 | : | :3 | 1:3 | {INT}: | :{INT} | {INT}:{INT}:{INT} | 3:0:-1 | 2:2",
    "SIMPLE": "+ | - | *",
    "OPERATOR": "+ | - | * | / | / | // | %",
    "WHOLE": "+ | - | * | // | % | & | ^ | >> | <<",
    "COMPARE": "< | <= | == | != | > | >=",
    "MATH": "exp | exp | log | log | sqrt | sqrt | tanh | sin | cos | tan | asin | atan | log1p | expm1 | log2 | log10 | erf | fabs | cosh | lgamma | trunc",
    "MATH2": "pow | log | atan2 | hypot | copysign | fmod",
    "UFUNC": "exp | exp | log | sqrt | tanh | abs | sign | square | floor | log1p | sin | rint | negative | logical_not",
    "UFUNC2": "maximum | minimum | power | add | divide | arctan2 | logaddexp | mod | logical_and | fmax",
    "KIND": "float32 | float64 | int64 | int32 | bool_",
    "REDUCTION": "sum | sum | mean | max | min | prod | std | var",
    "SUMMARY": "median | linalg.norm | nanmean | ptp",
    "ROWWISE": "cumsum | diff | sort | argsort | flip | cumprod | round | nan_to_num",
    "FOLD": "sum | max | min",
    "DRAW": """random() | standard_normal() | normal() | normal({NUMBER}, {NUMBER}) | normal(scale={NUMBER}) | uniform({NUMBER}, {NUMBER})
        | exponential({NUMBER}) | standard_exponential() | choice({LIST}) | choice({ROW}, p=self.shares) | choice([-1, 1], p=[0.3, 0.7])
        | choice(4, p={DOUBLES}) | poisson({NUMBER} % 20) | binomial(3, {NUMBER}) | binomial({INT} % 50, self.shares[0]) | gamma({NUMBER}) | beta(2, 3) | lognormal(0, {NUMBER})""",
    "TARGET": "self.p | self.p | self.q | self.w | self.counts | self.mask | self.small | self.m[1] | self.m[:, 1] | {ARRAY}",
    "HELD": "self.past | self.past | self.recent | self.recent | self.queues[1] | self.queues[2 * self.flag - 1]",
    "SIDE": '"left" | "right" | self.label | ("left" if {BOOL} else "right")',
    "SPECIAL": "expit | expit | logit | ndtr | erf | gammaln | log_expit | digamma",
    "NORMAL": "cdf | cdf | pdf | pdf | logpdf | logcdf | sf | ppf",
    "UPDATE": "+= | += | -= | *= | /= | //= | **=",
}
STATEMENTS = """self.x = {NUMBER} | self.y {UPDATE} {NUMBER} | self.n = {INT} | self.k += {INT} | self.flag = {BOOL} | self.limit = {NUMBER}
    | self.limit = None | {TARGET}[{INT}] = {NUMBER} | {TARGET}[{INDEX}] {UPDATE} {NUMBER} | self.m[{INT}, {INT}] = {NUMBER}
    | {TARGET}[{SLICE}] = {NUMBER} | {TARGET}[:] = {ROW} | {TARGET}[{SLICE}] = {ROW}[{SLICE}] | {TARGET}[:] {UPDATE} {ROW} | {TARGET}[:] = {LIST}
    | self.p[1:] {UPDATE} self.p[:-1] | self.p[:-1] = self.p[1:] | self.p[1:] = self.p[:-1] | self.q {UPDATE} self.q[::-1] | self.w {UPDATE} self.w[0]
    | self.p {UPDATE} {ROW} | self.w {UPDATE} {ROW} | self.w {UPDATE} {NUMBER} | self.counts += {ROW} | self.mask ^= {MASK} | self.m {UPDATE} {ROW}
    | self.m {UPDATE} {GRID} | self.square += self.square.T | self.m[{SLICE}] = {ROW} | self.m[self.m > {NUMBER}] = {NUMBER}
    | {TARGET}[{MASK}] = {NUMBER} | {TARGET}[{MASK}] {UPDATE} {NUMBER} | {TARGET}[{MASK}] = {ROW}[{MASK}] | {TARGET}[[0, 0, {INT}]] += 1
    | {TARGET}[self.counts] = {ROW} | {TARGET}.fill({NUMBER}) | self.p = {DOUBLES} * 1.0 | self.q = self.p | self.q = self.p[1:]
    | self.x, self.y = self.y, {NUMBER} | self.x, self.y = {ROW}[:2] | self.p[:] = {NUMBER}, {NUMBER}, 0, True | rng.shuffle(self.q)
    | np.add(self.p, {ROW}, out=self.p) | np.add.at(self.p, self.counts, 1) | self.q.sort() | {NUMBER}
    | {HELD}.append({NUMBER}) | {HELD}.append({NUMBER}) | self.recent.appendleft({NUMBER}) | {HELD}[{INT}] = {NUMBER} | {HELD}[{INDEX}] {UPDATE} {NUMBER}
    | {HELD}.extend({LIST}) | {HELD}.clear() | self.recent.rotate({INT}) | self.past.insert({INT}, {NUMBER}) | del self.past[{SLICE}] | del {HELD}[{INDEX}]
    | self.past = {LIST} | self.past = [] | self.past += {LIST} | self.recent = deque({LIST}, maxlen={INT}) | self.recent = deque(maxlen=3) | self.past.sort()
    | self.values[{SIDE}] {UPDATE} {NUMBER} | self.by_side[{INT}] = {NUMBER} | self.values = {{k: z * {NUMBER} for k, z in self.values.items()}}
    | self.pairs.append(({INT}, {NUMBER})) | self.x, self.y = self.pairs.pop() | self.label = {SIDE} | self.last = {NUMBER} | self.last = None
    | self.queues[-1] = self.past | self.queues = {{-1: [], 1: [{NUMBER}]}} | self._new = {ROW} | self.x, self.y = (z + 1 for z in {LIST}[:2])"""
LOOPS = """for {i} in range({INT} % 5): | for {i} in range(3, {INT} % 3 - 2, -1): | for {a} in {ROW}: | for {a} in {LIST}: | for {a} in reversed({ROW}): | for {i} in reversed(range({INT} % 4)): | for {a} in ({NUMBER}, {NUMBER}):
    | for {a} in list({HELD}): | for {i}, {a} in self.pairs[:3]: | for {a}, {b} in zip({HELD}, {ROW}): | for {i} in self.by_side:
    | for {i}, {a} in enumerate({ROW}): | for {a}, {b} in zip({ROW}, {ROW}):"""


def _options(text):
    return [option.strip() for option in text.split("|")]


class Writer:
    def __init__(self, seed):
        self.dice, self.lines, self.made = random.Random(seed), [], 0
        self.names = {"LOCAL": [], "COUNTER": [], "ARRAY": [], "LISTED": []}

    def fill(self, text, depth=2):
        def word(found):
            name = found[1]
            if name in self.names:
                spare = {"LOCAL": "self.y", "COUNTER": "2", "ARRAY": "self.q", "LISTED": "STEPS"}
                return self.dice.choice(self.names[name] or [spare[name]])
            if name in WORDS:
                return self.fill(self.dice.choice(_options(WORDS[name])), depth)
            table = BRANCHES if depth > 0 and self.dice.random() < 0.6 else LEAVES
            return self.fill(self.dice.choice(_options(table[name])), depth - 1)

        return re.sub(r"\{([A-Z][A-Z2]+)\}", word, text).replace("{{", "{").replace("}}", "}")

    def name(self, letter):
        self.made += 1
        return f"{letter}{self.made}"

    def write(self, indent, text):
        self.lines.append("    " * indent + self.fill(text))

    def block(self, indent, count, looping=False):
        before = {kind: names[:] for kind, names in self.names.items()}
        for _ in range(count):
            self.statement(indent, looping)
        if indent > 1 and self.dice.random() < 0.9:  # otherwise they may be read while unset
            self.names = before

    def statement(self, indent, looping):
        dice, luck, locals_ = self.dice, self.dice.random(), self.names["LOCAL"]
        if luck < 0.3:
            kind, value = dice.choice([("LOCAL", "{NUMBER}")] * 4 + [("ARRAY", "{ROW}")] * 2)
            self.write(indent, f"{(name := self.name(kind[0].lower()))} = {value}")
            self.names[kind].append(name)
        elif luck < 0.42 and locals_:
            one, other = dice.choice(locals_), dice.choice(locals_)
            forms = f"{one} = {{NUMBER}} | {one} {{UPDATE}} {{NUMBER}} | {one}, {other} = {other}, {one} + 1"
            self.write(indent, dice.choice(_options(forms)))
        elif luck < 0.46:
            self.write(
                indent, f"{(name := self.name('s'))} = {dice.choice(['[0.0] * 3', '[1, 2]'])}"
            )
            forms = "@.append({NUMBER}) | @[{INT}] = {NUMBER} | @[0] += {NUMBER} | self.x = @.pop() | @ += [{INT}] | @.extend({LIST})"
            self.write(indent, dice.choice(_options(forms)).replace("@", name))
            self.names["LISTED"].append(name)
        elif luck < 0.56 and indent < 3:
            self.write(indent, "if {BOOL}:")
            self.block(indent + 1, dice.randint(1, 2), looping)
            if dice.random() < 0.3:
                self.write(indent + 1, dice.choice(["break", "continue"]) if looping else "return")
            if dice.random() < 0.4:
                self.write(indent, "else:")
                self.block(indent + 1, 1, looping)
        elif luck < 0.66 and indent < 3:
            self.loop(indent)
        else:
            self.write(indent, dice.choice(_options(STATEMENTS)))

    def loop(self, indent):
        before = {kind: names[:] for kind, names in self.names.items()}
        if self.dice.random() < 0.2:
            self.write(indent, f"{(turns := self.name('t'))} = 0")
            self.write(indent, f"while {turns} < 3 and {{BOOL}}:")
            self.write(indent + 1, f"{turns} += 1")
        else:
            head, new = self.dice.choice(_options(LOOPS)), []
            for letter, kind in (("i", "COUNTER"), ("a", "LOCAL"), ("b", "LOCAL")):
                if f"{{{letter}}}" in head:
                    new.append((kind, name := self.name(letter)))
                    head = head.replace(f"{{{letter}}}", name)
            self.write(indent, head)
            for kind, name in new:
                self.names[kind].append(name)
        self.block(indent + 1, self.dice.randint(1, 2), looping=True)
        if self.dice.random() < 0.9:
            self.names = before


def hook(seed):
    """The source of a method `run`, which ends by printing its variables with their types."""
    writer = Writer(seed)
    writer.block(1, writer.dice.randint(2, 4))
    shown = [name for names in writer.names.values() for name in names]
    writer.write(1, f"print(({', '.join([*shown, '{NUMBER}'])},))")
    return "\n".join(
        ["def run(self):", "    rng = self.rng", "    print('begun')", *writer.lines, ""]
    )
