//! The sizes to try for the symbolic dimensions that the command line leaves open.

use acl_graph::Input;

#[derive(Clone, Copy)]
pub struct Guess {
    /// For the second of three or more axes, in an input of floats.
    channels: usize,
    /// For the last of two or three axes, in an input of floats. Only signals are tried so long,
    /// since attention over as many tokens would be costly.
    samples: usize,
    others: usize,
}

/// It suits sequences of tokens, and images of a fixed number of channels.
pub const FIRST_GUESS: Guess = Guess::all(64);

pub const OTHER_GUESSES: [Guess; 9] = [
    // Images in colour and in grey.
    Guess { channels: 3, ..Guess::all(224) },
    Guess { channels: 3, ..Guess::all(256) },
    Guess { channels: 1, ..Guess::all(224) },
    // The latents of a diffusion model.
    Guess { channels: 4, ..Guess::all(64) },
    // A second of sound.
    Guess { channels: 1, samples: 16_000, others: 64 },
    // Whisper's two kinds of spectrogram.
    Guess { channels: 80, samples: 3000, others: 64 },
    Guess { channels: 128, samples: 3000, others: 64 },
    // Short tables of positions, and decoders that take one token at a time.
    Guess::all(8),
    Guess::all(1),
];

impl Guess {
    const fn all(size: usize) -> Self {
        Self { channels: size, samples: size, others: size }
    }

    /// For an axis after the first, unless the input has no rank.
    pub fn size(self, input: &Input, axis: usize) -> Option<usize> {
        let rank = input.dims()?.len();
        Some(match (axis, rank) {
            _ if !input.data_type().is_float() => self.others,
            (1, 2) | (2, 3) => self.samples,
            (1, _) => self.channels,
            _ => self.others,
        })
    }
}
