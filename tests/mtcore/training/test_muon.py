import pytest
import torch
from torch import nn

from mtcore.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_orthogonalising_keeps_the_directions_and_evens_their_sizes(random, shape):
    left, _, right = torch.linalg.svd(torch.tensor(random.normal(size=shape)), full_matrices=False)
    matrix = left @ torch.logspace(1, 2, 12, dtype=torch.double).diag() @ right
    sizes = left.T @ orthogonalised(matrix) @ right.T
    assert torch.allclose(sizes, sizes.diag().diag(), atol=1e-6)
    assert ((sizes.diag() > 0.6) & (sizes.diag() < 1.3)).all()


def test_muon_moves_the_hidden_matrices_and_leaves_the_rest_to_adamw():
    def stepped(optimiser):
        torch.manual_seed(0)
        network = nn.Sequential(nn.Embedding(20, 16), nn.Linear(16, 16))
        network(torch.arange(20)).square().sum().backward()
        optimiser(network).step()
        return network.state_dict()

    ours = stepped(lambda network: Muon(network, 0.01))
    adam = stepped(lambda network: torch.optim.AdamW(network.parameters(), 0.01))
    assert [name for name in ours if not ours[name].equal(adam[name])] == ["1.weight"]
