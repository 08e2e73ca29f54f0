"""A transformer of any depth on a 2x4 grid, too large to run."""

from dataclasses import dataclass

SIZES = {"b": 8, "s": 2048, "t": 2048, "n": 32, "d": 128}
SIZES |= {"h": 4096, "k": 4096, "f": 16384, "v": 32000}


@dataclass(frozen=True)
class Plan:
    # The axes of the hidden dimension of the weights, and of the residuals' tokens.
    hidden: list
    sequence: list


SEQUENCE_PARALLEL, SPLIT_WEIGHTS = Plan([], [1]), Plan([0], [])


def _type(letters):
    return f"tensor<{''.join(f'{SIZES[c]}x' for c in letters)}f32>"


class _Writer:
    def __init__(self, plan):
        self.plan, self.arguments, self.lines = plan, [], []

    def op(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def weight(self, letters):
        axes = [self.plan.hidden if c == "h" else [1] for c in letters]
        name = f"%w{len(self.arguments)}"
        sharding = f"{{tok.sharding = #tok.sharding<@g, {axes}>}}"
        self.arguments.append(f"{name}: {_type(letters)} {sharding}")
        return name

    def product(self, formula, left, right):
        *inputs, result = formula.replace("->", ",").split(",")
        loops = list(dict.fromkeys(result + "".join(inputs)))
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(letters)})>"
            for letters in (*inputs, result)
        )
        zero = self.op(f"arith.constant dense<0.0> : {_type(result)}")
        return self.op(
            f"linalg.contract indexing_maps = [{maps}] "
            f"ins({left}, {right} : {', '.join(map(_type, inputs))}) "
            f"outs({zero} : {_type(result)}) -> {_type(result)}"
        )

    def normalize(self, x):
        total = self.product("bsh,bsh->bs", x, x)
        empty = self.op(f"tensor.empty() : {_type('bsh')}")
        scale = self.op(
            f"linalg.broadcast ins({total} : {_type('bs')}) "
            f"outs({empty} : {_type('bsh')}) dimensions = [2]"
        )
        return self.op(f"arith.divf {x}, {scale} : {_type('bsh')}")

    def pin(self, x, sequence, for_users=False):
        axes = [[0], sequence, []]
        sharding = self.op(f"shard.sharding @g split_axes = {axes} : !shard.sharding")
        flag = "annotate_for_users" * for_users
        return self.op(f"shard.shard {x} to {sharding} {flag} : {_type('bsh')}")

    def attend(self, x):
        groups, flat, heads = "[[0], [1], [2, 3]]", _type("bsk"), _type("bsnd")
        shape = f"output_shape {[SIZES[c] for c in 'bsnd']} : {flat} into {heads}"
        flats = [self.product("bsh,hk->bsk", x, self.weight("hk")) for _ in range(3)]
        q, k, v = (self.op(f"tensor.expand_shape {y} {groups} {shape}") for y in flats)
        scores, square = self.product("bsnd,btnd->bnst", q, k), _type("bnst")
        empty = self.op(f"tensor.empty() : {square}")
        weights = self.op(
            f"linalg.softmax dimension(3) ins({scores} : {square}) "
            f"outs({empty} : {square}) -> {square}"
        )
        mixed = self.product("bnst,btnd->bsnd", weights, v)
        joined = self.op(
            f"tensor.collapse_shape {mixed} {groups} : {heads} into {flat}"
        )
        return self.product("bsk,kh->bsh", joined, self.weight("kh"))

    def feed_forward(self, x):
        wide = self.product("bsh,hf->bsf", x, self.weight("hf"))
        wide = self.op(f"math.tanh {wide} : {_type('bsf')}")
        return self.product("bsf,fh->bsh", wide, self.weight("fh"))


def transformer(plan, layers, is_pinned=False):
    """An expert pins the residuals, and the inputs of the products."""
    w, ids, best = _Writer(plan), "tensor<8x2048xi32>", "tensor<8x2048x5x{}>"

    def residual(x):
        return w.pin(x, plan.sequence) if is_pinned or plan.sequence else x

    def normalized(x):
        return w.pin(w.normalize(x), [], True) if is_pinned else w.normalize(x)

    table = w.weight("vh")
    x = w.op(f"tok.embedding {table}, %ids : ({_type('vh')}, {ids}) -> {_type('bsh')}")
    x = residual(x)
    for block in [w.attend, w.feed_forward] * layers:
        x = residual(w.op(f"arith.addf {x}, {block(normalized(x))} : {_type('bsh')}"))
    logits = w.product("bsh,vh->bsv", normalized(x), table)
    values, body = best.format("f32"), "\n  ".join(w.lines)
    return f"""shard.grid @g(shape = 2x4)
func.func @main(%ids: {ids} {{tok.sharding = #tok.sharding<@g, [[0], []]>}},
    {", ".join(w.arguments)})
    -> ({values} {{tok.sharding = #tok.sharding<@g, [[0], [], []]>}}) {{
  {body}
  %best:2 = tok.topk {logits} {{k = 5}}
      : ({_type("bsv")}) -> ({values}, {best.format("i32")})
  return %best#0 : {values}
}}"""
