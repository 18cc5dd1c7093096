"""The hash grid on tiny-cuda-nn, the fastest peer on a GPU. It is float16 and has no biases."""

from importlib.util import find_spec


def tiny(method, network, implementation):
    """Our network's levels and decoder, with tables no larger than ours."""
    if method != "hash" or not find_spec("tinycudann"):
        raise NotImplementedError("tinycudann is a peer for `hash`, where it is installed")
    import tinycudann

    tables, widths = network.encoder, network.decoders[0].layers.widths
    shapes = tables.layout.shapes
    coarsest, finest = int(shapes[0].max()), int(shapes[-1].max())
    encoding = {
        "otype": "HashGrid",
        "n_levels": len(shapes),
        "n_features_per_level": tables.values.shape[1],
        "log2_hashmap_size": max(tables.rows).bit_length() - 1,
        "base_resolution": coarsest,
        "per_level_scale": (finest / coarsest) ** (1 / (len(shapes) - 1)),
    }
    decoder = {
        "otype": "FullyFusedMLP",
        "activation": "ReLU",
        "output_activation": "None",
        "n_neurons": widths[1],
        "n_hidden_layers": len(widths) - 2,
    }
    peer = tinycudann.NetworkWithInputEncoding(shapes.shape[1], widths[-1], encoding, decoder)
    peer.jit_fusion = implementation.endswith("jit")
    return peer
