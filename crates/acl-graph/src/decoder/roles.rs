//! The inputs that exporters give a decoder, and what each is for a step.

use acl_core::{Bool, DataType, Result, TensorView, ensure};

use super::history::History;
use crate::signature::Input;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// `[batch, new]`.
    Tokens,
    /// `[batch, all]`: zero for padding.
    Mask,
    /// `[batch, new]`: each token's place in its own sequence.
    Positions,
    /// `[new]`: each token's place in the cache.
    CachePositions,
    /// `[batch]`: where the new tokens start in the cache.
    CacheStarts,
    /// `[batch]`: where they end.
    CacheEnds,
    /// `[1]`: whether there are earlier tokens. It chooses the branch of a merged decoder.
    HasPast,
}

impl Role {
    pub(super) fn of(input: &Input) -> Option<Self> {
        Some(match input.name() {
            "input_ids" | "decoder_input_ids" => Self::Tokens,
            "attention_mask" | "decoder_attention_mask" => Self::Mask,
            "position_ids" => Self::Positions,
            "cache_position" => Self::CachePositions,
            "write_indices" => Self::CacheStarts,
            "nonpad_kv_seqlen" => Self::CacheEnds,
            "use_cache_branch" => Self::HasPast,
            _ => return None,
        })
    }
}

/// An input that the decoder fills.
#[derive(Debug)]
pub(super) struct Feed {
    pub role: Role,
    pub name: String,
    numbers: Numbers,
    dims: Vec<usize>,
}

#[derive(Debug)]
enum Numbers {
    I64(Vec<i64>),
    I32(Vec<i32>),
    F32(Vec<f32>),
    Bool(Vec<Bool>),
}

impl Feed {
    pub(super) fn new(role: Role, input: &Input) -> Result<Self> {
        let numbers = match input.data_type() {
            DataType::I32 => Numbers::I32(Vec::new()),
            DataType::F32 if role == Role::Mask => Numbers::F32(Vec::new()),
            DataType::Bool => Numbers::Bool(Vec::new()),
            other => {
                ensure!(other == DataType::I64, "a decoder cannot fill input {input}");
                Numbers::I64(Vec::new())
            }
        };
        Ok(Self { role, name: input.name().into(), numbers, dims: Vec::new() })
    }

    /// Fills it for a step on `tokens`, whose padded positions end `history`, from `start` on.
    pub(super) fn fill(&mut self, tokens: &[&[u32]], history: &History, start: usize) {
        let (batch, end) = (tokens.len(), history.len());
        let (new, ends) = (end - start, |at: usize| std::iter::repeat_n(at as i64, batch));
        match self.role {
            Role::Tokens => {
                let padded = tokens.iter().flat_map(|own| {
                    std::iter::repeat_n(0, new - own.len()).chain(own.iter().map(|&it| it.into()))
                });
                self.set(&[batch, new], padded)
            }
            Role::Mask => {
                self.set(&[batch, end], (0..batch).flat_map(|it| history.mask(it)).map(i64::from))
            }
            Role::Positions => {
                let positions = tokens.iter().enumerate().flat_map(|(sequence, own)| {
                    let count = history.mask(sequence).filter(|&is_token| is_token).count();
                    std::iter::repeat_n(0, new - own.len()).chain(count - own.len()..count)
                });
                self.set(&[batch, new], positions.map(|it| it as i64))
            }
            Role::CachePositions => self.set(&[new], start as i64..end as i64),
            Role::CacheStarts => self.set(&[batch], ends(start)),
            Role::CacheEnds => self.set(&[batch], ends(end)),
            Role::HasPast => self.set(&[1], [i64::from(start > 0)].into_iter()),
        }
    }

    fn set(&mut self, dims: &[usize], numbers: impl Iterator<Item = i64>) {
        fn refill<T>(list: &mut Vec<T>, items: impl Iterator<Item = T>) {
            list.clear();
            list.reserve(History::ROOM);
            list.extend(items);
        }
        self.dims.clear();
        self.dims.extend(dims);
        match &mut self.numbers {
            Numbers::I64(list) => refill(list, numbers),
            Numbers::I32(list) => refill(list, numbers.map(|it| it.min(i32::MAX.into()) as i32)),
            Numbers::F32(list) => refill(list, numbers.map(|it| it as f32)),
            Numbers::Bool(list) => refill(list, numbers.map(|it| Bool::from(it != 0))),
        }
    }

    pub(super) fn view(&self) -> Result<TensorView<'_>> {
        match &self.numbers {
            Numbers::I64(list) => TensorView::new(list, &self.dims),
            Numbers::I32(list) => TensorView::new(list, &self.dims),
            Numbers::F32(list) => TensorView::new(list, &self.dims),
            Numbers::Bool(list) => TensorView::new(list, &self.dims),
        }
    }
}
