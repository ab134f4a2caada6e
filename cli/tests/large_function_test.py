"""Functions so large that the optimizer keeps only a part of each block's state."""

import unittest

from cli_testing import CliTest, listing

CLOSURE = """
.class Closure$main extends Closure {
  .property [private] x = uninit;
  .method [public static] __invoke() isClosureBody {
    .declvars $x;
    IsUnsetL $x
    RetC
  }
}
"""
MARKERS = ["NullUninit", "NullUninit"]


class LargeFunctions(CliTest):
    def test_cells_that_lie_deep_beneath_many_branches_keep_their_values(self) -> None:
        depth = 200
        code = [".declvars $unset $i;", *MARKERS, "CUGetL $unset"]
        code += [f"Int {i}" for i in range(depth)]
        for i in range(depth):
            code += ['String "flag"', "IssetG", f"JmpZ skip{i}", "Int 1", "Add", f"skip{i}:"]
        code += ["Add"] * (depth - 1) + ["Print", "PopC"]
        code += ['CreateCl 1 "Closure$main"', 'FCallFunc <> 0 1 "" "" - ""', "Print", "RetC"]
        name = self.write("deep.hhas", listing(*code) + CLOSURE)
        self.assertEqual(self.json("check", name)["results"][0]["verdict"], "agree")
        self.assertEqual(self.hhfuzz("run", name, "--optimize").stdout, f"{sum(range(depth))}1")


if __name__ == "__main__":
    unittest.main()
