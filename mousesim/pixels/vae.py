"""A variational autoencoder, as a control that sees the pictures but never acts on them."""

import numpy as np
import torch
from torch import nn

_BATCH = 32


def train_vae(frames: np.ndarray, steps: int = 500, latents: int = 32, seed: int = 0) -> nn.Module:
    """Train on frames (moments × channels × height × width, 0 to 255), and return the encoder.

    Its `output` is the latent means. Train it on other frames than those that will be analysed.
    """
    pixels = torch.as_tensor(np.asarray(frames))
    first = pixels[:1000].float()
    centre, spread = first.mean(0), first.std(0).square().mean().sqrt()

    class Centred(nn.Module):
        def forward(self, x: torch.Tensor) -> torch.Tensor:
            return (x - centre) / spread.clamp(min=1)

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        convolutions = [nn.Conv2d(pixels.shape[1], 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2)]
        trunk = nn.Sequential(
            Centred(), *convolutions, nn.ReLU(), nn.Flatten(), nn.LazyLinear(128), nn.ReLU()
        )
        trunk(pixels[:1].float())
        mean, log_variance = nn.Linear(128, latents), nn.Linear(128, latents)
        decoder = nn.Sequential(nn.Linear(latents, 64), nn.ReLU(), nn.Linear(64, centre.numel()))
        whole = nn.ModuleList([trunk, mean, log_variance, decoder])
        optimiser = torch.optim.Adam(whole.parameters(), 1e-3, fused=True)
        for _ in range(steps):
            batch = pixels[torch.randint(len(pixels), (_BATCH,))].float()
            hidden = trunk(batch)
            mu, log_var = mean(hidden), log_variance(hidden).clamp(-20, 10)
            rebuilt = decoder(mu + torch.randn_like(mu) * (log_var / 2).exp())
            error = (rebuilt - trunk[0](batch).flatten(1)).square().sum() / (2 * 0.3**2)
            divergence = (mu.square() + log_var.exp() - log_var - 1).sum() / 2
            optimiser.zero_grad()
            ((error + divergence) / _BATCH).backward()
            optimiser.step()
    return nn.Sequential(*trunk, mean)
