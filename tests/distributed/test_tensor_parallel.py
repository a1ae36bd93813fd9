"""A fusion's partial results, all-reduced on real ranks, are the unsplit program's."""

MLP = """
from errbridge.fusion import FusionDefinition, Mesh

mesh = Mesh(tp=dist.get_world_size())
with FusionDefinition() as fd:
    x = fd.define_tensor(["batch", 8])
    up = fd.define_tensor([32, 8], mesh=mesh, shard={0: "tp"})
    up_bias = fd.define_tensor([32], mesh=mesh, shard={0: "tp"})
    down = fd.define_tensor([8, 32], mesh=mesh, shard={1: "tp"})
    hidden = fd.ops.relu(fd.ops.linear(x, up, up_bias))
    fd.add_output(fd.ops.partial(fd.ops.linear(hidden, down)))

torch.manual_seed(0)
first, second, x = torch.nn.Linear(8, 32), torch.nn.Linear(32, 8), torch.randn(5, 8)
with torch.no_grad():
    split = [(first.weight, 0), (first.bias, 0), (second.weight, 1)]
    shards = [whole.detach().chunk(dist.get_world_size(), axis)[rank] for whole, axis in split]
    (y,) = fd.execute([x, *shards])
    expected = second(first(x).relu())
    before = torch.allclose(y + second.bias, expected, atol=1e-5)
    dist.all_reduce(y, dist.ReduceOp.SUM)
    result = [before, torch.allclose(y + second.bias, expected, atol=1e-5)]
"""


def test_a_two_layer_mlp_matches_the_unsplit_one(job):
    (outcomes,) = job(MLP, ranks=4, store="file")
    assert [outcomes[rank].get("result") for rank in range(4)] == [[False, True]] * 4, outcomes
