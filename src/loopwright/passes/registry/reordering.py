"""The passes that give iterations a new order, or run them side by side."""

from ..options import BOOLEAN, NON_NEGATIVE, Option, choice, integer, list_of
from .row import FUNCTION, GPU_OR_FUNCTION, Pass

_TILE_SIZE = integer(at_least=1, at_most=1 << 24)
_OFFSET = integer(at_least=-(1 << 16), at_most=1 << 16)

PASSES = (
    Pass(
        "affine-loop-tile",
        GPU_OR_FUNCTION,
        "tile the outermost band of each nest",
        "reordering.tile_bands",
        options=(
            Option("cache-size", integer(at_least=0), 512, "the KiB that a tile's data may take"),
            Option("separate", BOOLEAN, False, "give full tiles code of their own"),
            Option("tile-size", _TILE_SIZE, None, "one size for all loops"),
            Option("tile-sizes", list_of(_TILE_SIZE), (), "a size for each loop, outermost first"),
        ),
    ),
    Pass(
        "affine-parametric-tile",
        GPU_OR_FUNCTION,
        "tile perfect nests by sizes that the function takes as arguments",
        "interleaving.tile",
        options=(
            Option(
                "size-arguments",
                list_of(integer(at_least=0)),
                None,
                "their positions, outermost loop first; by default the first arguments",
            ),
        ),
        upstream_flag="test-affine-parametric-tile",
    ),
    Pass(
        "affine-loop-strip-mine-and-sink",
        GPU_OR_FUNCTION,
        "tile each outermost loop, and sink the loop within a tile into the inner loops",
        "reordering.strip_mine_and_sink",
        options=(
            Option("size", _TILE_SIZE, 32, "the number of iterations in a tile"),
            Option("depth", integer(at_least=1), None, "how deep to sink; by default all the way"),
        ),
    ),
    Pass(
        "affine-loop-permute",
        GPU_OR_FUNCTION,
        "reorder the innermost loops of each perfect nest",
        "reordering.permute",
        options=(
            Option(
                "permutation-map",
                list_of(integer(at_least=0)),
                (),
                "the new place of each loop, from 0",
            ),
        ),
        ignored=(Option("check-validity", BOOLEAN),),
        upstream_flag="test-loop-permutation",
    ),
    Pass(
        "affine-loop-sink-sequential",
        GPU_OR_FUNCTION,
        "in each perfect nest, move the loops that dependences cross inside the others",
        "reordering.sink_sequential",
    ),
    Pass(
        "affine-loop-skew",
        GPU_OR_FUNCTION,
        "start inner loops later with each iteration of an outer one",
        "reordering.skew_loops",
        options=(
            Option("depth", integer(at_least=1), 1, "that of the loops to skew; 0 is outermost"),
            Option("by", integer(at_least=0), 0, "the depth of the outer loop"),
            Option("factor", _OFFSET, 1, "by how many iterations"),
        ),
    ),
    Pass(
        "affine-loop-body-skew",
        GPU_OR_FUNCTION,
        "delay the ops of a body by whole iterations, with a prologue and an epilogue",
        "reordering.skew_bodies",
        options=(Option("shifts", list_of(_OFFSET), (), "a delay for each op with an effect"),),
    ),
    Pass(
        "affine-loop-distribute",
        GPU_OR_FUNCTION,
        "split each loop into as many loops as its dependences allow",
        "reordering.distribute",
    ),
    Pass(
        "affine-loop-fusion",
        GPU_OR_FUNCTION,
        "fuse loops that share data, and shrink the buffers between them",
        "reordering.fuse",
        options=(
            Option("fast-mem-space", integer(at_least=0), None, "the space for small buffers"),
            Option("local-buf-threshold", integer(at_least=0), 0, "the KiB that count as small"),
            Option("maximal", BOOLEAN, False, "fuse even where no data is used any sooner"),
            Option("mode", choice("greedy", "producer", "sibling"), "greedy", "greedy is both"),
        ),
        ignored=(Option("compute-tolerance", NON_NEGATIVE),),
    ),
    Pass(
        "test-loop-fusion",
        GPU_OR_FUNCTION,
        "upstream's name for maximal affine-loop-fusion",
        "reordering.fuse_all",
        options=(Option("test-loop-fusion-utilities", BOOLEAN, False, "fuse"),),
    ),
    Pass(
        "affine-loop-unroll-jam",
        GPU_OR_FUNCTION,
        "unroll outermost affine loops, and fuse the copies of the loops inside them",
        "interleaving.jam",
        options=(Option("unroll-jam-factor", integer(at_least=1), 4, "iterations to interleave"),),
    ),
    Pass(
        "affine-parallelize",
        GPU_OR_FUNCTION,
        "turn loops whose iterations are independent into affine.parallel",
        "reordering.parallelize",
        options=(
            Option("max-nested", integer(at_least=0), None, "how many may be inside each other"),
            Option("parallel-reductions", BOOLEAN, False, "also loops that only accumulate"),
        ),
    ),
    Pass(
        "affine-super-vectorize",
        FUNCTION,
        "run one loop of each nest in the lanes of vectors, where dependences allow",
        "vectors.vectorize",
        options=(
            Option("virtual-vector-size", list_of(integer(at_least=1)), (), "the number of lanes"),
            Option(
                "test-fastest-varying",
                list_of(integer(at_least=0)),
                (),
                "the axis that lanes must run along; 0 is the last",
            ),
            Option("vectorize-reductions", BOOLEAN, False, "also loops that carry reductions"),
        ),
    ),
    Pass(
        "map-loops-to-processors",
        GPU_OR_FUNCTION,
        "deal the iterations of outermost loops out to a parallel grid of processors",
        "interleaving.spread",
        options=(Option("grid", list_of(integer(at_least=1)), (2,), "the extent of each axis"),),
    ),
    Pass(
        "test-mapping-to-processing-elements",
        GPU_OR_FUNCTION,
        "leave top-level loops the share of the ids that 'new_processor_id_and_range' ops give",
        "interleaving.map_to_given_ids",
    ),
)
