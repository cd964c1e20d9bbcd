//! Feeding tokens to a language model, whichever tool has exported it.

mod context;
mod history;
mod roles;

use std::ops::RangeBounds;

use acl_core::{
    DataType, Error, Result, Tensor, TensorInfo, TensorView, TensorViewMut, bail, ensure,
};
use acl_runtime::Context;
use acl_runtime::ops::{ArgReduce, ArgReduceOptions, Cast};
use history::History;
use roles::{Feed, Role};
use smallvec::SmallVec;

use crate::session::kv_cache;
use crate::signature::{Dim, Input, joined};
use crate::{Model, Plan, Session, SessionOptions};

type Inputs<'a> = [(&'a str, TensorView<'a>)];

const LOGITS: &str = "logits";

/// The length of a static cache, where neither the model nor the caller gives one.
const USUAL_CONTEXT: usize = 2048;

/// A [`Session`] of a model that takes `input_ids` and a KV cache, and gives `logits`. It fills the
/// masks and the positions that the model wants, and keeps the cache.
///
/// ```no_run
/// # fn generate(model: &acl_graph::Model) -> acl_graph::Result<()> {
/// let mut decoder = acl_graph::Decoder::new(model)?;
/// decoder.feed(&[504, 3575, 282])?;
/// for _ in 0..20 {
///     let token = decoder.likeliest(0)?;
///     decoder.feed(&[token])?;
/// }
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Decoder {
    ctx: Context,
    session: Session,
    feeds: Vec<Feed>,
    history: History,
    context_len: Option<usize>,
    /// The logits of the last step as `f32`, if the model's have another type.
    widened: Option<Tensor>,
    has_logits: bool,
}

impl Decoder {
    /// It fails if the model is no decoder.
    pub fn new(model: &Model) -> Result<Self> {
        Self::with_context_len(model, None)
    }

    /// One that refuses more than so many tokens. That is also the length of a static cache if the
    /// model leaves it open, which is otherwise 2,048.
    pub fn with_context_len(model: &Model, context_len: impl Into<Option<usize>>) -> Result<Self> {
        let program = &model.compiled.main.program;
        let lacking = match () {
            _ if !model.inputs().any(|it| Role::of(it) == Some(Role::Tokens)) => {
                "input \"input_ids\""
            }
            _ if !model.output_names().any(|name| name == LOGITS) => "output \"logits\"",
            _ if kv_cache::find(program).is_empty() => "KV cache (export it with its past)",
            _ => "",
        };
        ensure!(lacking.is_empty(), "the model is no decoder: it has no {lacking}");

        let mut context_len =
            context_len.into().into_iter().chain(context::table_rows(program)).min();
        let (mut options, asked) = (SessionOptions::default().kv_cache(true), context_len);
        for dim in context::static_lengths(program) {
            let length = match dim {
                Dim::Fixed(length) => *length,
                Dim::Symbolic(_) => asked.unwrap_or(USUAL_CONTEXT),
            };
            options = options.dim(dim.to_string(), length);
            context_len = context_len.into_iter().chain([length]).min();
        }
        let mut session = model.session_with(&options)?;
        session.select(&[LOGITS])?;
        session.select_positions(LOGITS, -1..)?;
        let feeds = session.inputs().filter_map(|input| Some(Feed::new(Role::of(input)?, input)));
        Ok(Self {
            ctx: model.compiled.ctx.clone(),
            feeds: feeds.collect::<Result<_>>()?,
            session,
            history: History::default(),
            context_len,
            widened: None,
            has_logits: false,
        })
    }

    /// The inputs that it cannot fill, such as an encoder's result. Each step must be
    /// [given](Self::feed_batch) them.
    pub fn other_inputs(&self) -> impl Iterator<Item = &Input> {
        self.session.inputs().filter(|input| Role::of(input).is_none())
    }

    /// The most positions that it takes, if the model's tensors or the caller set a limit.
    pub fn context_len(&self) -> Option<usize> {
        self.context_len
    }

    /// The positions so far, padding included.
    pub fn position(&self) -> usize {
        self.history.len()
    }

    /// Appends tokens to a single sequence.
    pub fn feed(&mut self, tokens: &[u32]) -> Result<()> {
        self.feed_batch(&[tokens], &[])
    }

    /// Appends tokens to each sequence of a batch. Those that get fewer are padded on the left,
    /// which needs a model that takes `attention_mask` and `position_ids`.
    pub fn feed_batch(&mut self, tokens: &[&[u32]], others: &Inputs<'_>) -> Result<()> {
        self.step(tokens, others, |session, inputs| session.run(inputs).map(drop))
    }

    /// Like [`feed_batch`](Self::feed_batch), and returns the model's steps with the time of each.
    pub fn profile(&mut self, tokens: &[&[u32]], others: &Inputs<'_>) -> Result<Plan> {
        self.step(tokens, others, Session::profile)
    }

    fn step<T>(
        &mut self,
        tokens: &[&[u32]],
        others: &Inputs<'_>,
        run: fn(&mut Session, &Inputs<'_>) -> Result<T>,
    ) -> Result<T> {
        let (start, count) = (self.position(), self.check(tokens)?);
        self.history.extend(tokens, count);
        self.feeds.iter_mut().for_each(|feed| feed.fill(tokens, &self.history, start));
        let filled = self.feeds.iter().map(|feed| Ok((&*feed.name, feed.view()?)));
        let inputs =
            filled.chain(others.iter().cloned().map(Ok)).collect::<Result<SmallVec<[_; 8]>>>();
        let result = inputs.and_then(|inputs| run(&mut self.session, &inputs));
        self.has_logits = false;
        let result = result.inspect_err(|_| self.history.truncate(start))?;
        self.widen_logits()?;
        self.has_logits = true;
        Ok(result)
    }

    /// The positions that a step on `tokens` adds.
    fn check(&self, tokens: &[&[u32]]) -> Result<usize> {
        let (count, batch) = (tokens.iter().map(|own| own.len()).max().unwrap_or(0), tokens.len());
        ensure!(count > 0, "there are no tokens to feed");
        let before = self.history.batch().unwrap_or(batch);
        ensure!(before == batch, "the batch has {before} sequences, not {batch}: reset it first");
        let takes = |role| self.feeds.iter().any(|feed| feed.role == role);
        ensure!(
            tokens.iter().all(|own| own.len() == count)
                || takes(Role::Mask) && takes(Role::Positions),
            "sequences of different lengths need a model that takes attention_mask and position_ids"
        );
        let total = self.position() + count;
        match self.context_len {
            Some(limit) if total > limit => {
                bail!("{total} tokens are more than the model's context of {limit}")
            }
            _ => Ok(count),
        }
    }

    fn widen_logits(&mut self) -> Result<()> {
        let logits = &self.session.outputs()[0];
        let (info, ctx) = (logits.info(), &self.ctx);
        if info.data_type() != DataType::F32 {
            let wanted = TensorInfo::new(info.shape(), DataType::F32)?;
            let widened = self.widened.take().filter(|it| *it.info() == wanted);
            let widened = self.widened.insert(widened.map_or_else(|| Tensor::zeros(wanted), Ok)?);
            Cast::new(ctx, info, DataType::F32)?.run(ctx, logits.view(), widened.view_mut())?;
        }
        Ok(())
    }

    /// The last step's logits for one sequence, as `[positions, vocabulary]` in `f32`. There is only
    /// the last position, unless [more](Self::select_positions) were asked for.
    pub fn logits(&self, sequence: usize) -> Result<TensorView<'_>> {
        let given = self.session.outputs().get(LOGITS).filter(|_| self.has_logits);
        let none = || Error::invalid("there are no logits until tokens are fed");
        let logits = given.map(|given| self.widened.as_ref().unwrap_or(given)).ok_or_else(none)?;
        let dims = logits.shape();
        ensure!(
            dims.rank() == 3,
            "the logits are [{}], not [batch, length, vocabulary]",
            joined(&*dims)
        );
        logits.view().select(0, sequence)
    }

    /// The token that is likeliest to come next in one sequence. Of equals it is the first.
    pub fn likeliest(&self, sequence: usize) -> Result<u32> {
        let logits = self.logits(sequence)?;
        let (last, mut token) = (logits.select(0, logits.shape()[0].saturating_sub(1))?, [0i64]);
        let search = ArgReduce::new(&self.ctx, last.info(), &ArgReduceOptions::max(0))?;
        search.run(&self.ctx, last, TensorViewMut::new(&mut token, [1])?)?;
        Ok(token[0] as u32)
    }

    /// Has each later step give the logits of a range of its positions, such as `..` to score a
    /// text. Negative bounds count from the end.
    pub fn select_positions(&mut self, positions: impl RangeBounds<isize>) -> Result<()> {
        self.session.select_positions(LOGITS, positions)
    }

    /// Makes room for `length` positions, so that no step allocates up to there.
    pub fn reserve(&mut self, length: usize) -> Result<()> {
        self.session.reserve(length)
    }

    /// Forgets all but the first `length` positions.
    pub fn rewind(&mut self, length: usize) -> Result<()> {
        let now = self.position();
        ensure!(length <= now, "{now} positions cannot be rewound to {length}");
        // What a static cache has beyond its length is hidden, and then written over.
        if length == 0 || self.session.cached_len() > 0 {
            self.session.rewind(length)?;
        }
        self.history.truncate(length);
        self.has_logits = false;
        Ok(())
    }

    /// Forgets all positions. The next step may have any number of sequences.
    pub fn reset(&mut self) {
        self.session.reset();
        self.history.truncate(0);
        self.has_logits = false;
    }

    /// The session, which has the [`canceller`](Session::canceller) and the cache.
    pub fn session(&self) -> &Session {
        &self.session
    }
}
