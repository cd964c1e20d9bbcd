//! Running your own kernels and workloads on any scheduler.

use acl_core::internal::{Chunks, Grid, Slots, Split, Tiles};
use acl_core::{Result, TensorPack, Window, ensure};
use acl_kernels::CpuInfo;

use super::{MAX_THREADS, Scheduler, dispatch};
use crate::operator::named;

/// The most outputs in the pack of a [`Kernel`].
const MAX_OUTPUTS: usize = 4;

/// Who is running a part.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ThreadInfo {
    /// Below `threads`. No two parts of one job run with the same index at the same time.
    pub index: usize,
    /// The most threads that this job runs on.
    pub threads: usize,
    /// The host's CPU.
    pub cpu: &'static CpuInfo,
}

/// A computation over a window, of which any part can be done on its own.
pub trait Kernel: Sync {
    /// The whole iteration space.
    fn window(&self) -> Window;

    /// Does the iterations in `window`. The pack has the inputs whole, and of each output only
    /// the elements in `window`.
    fn run(&self, window: &Window, pack: TensorPack<'_, '_>, thread: &ThreadInfo) -> Result<()>;
}

/// One item in a list of independent work.
pub type Workload<'a> = Box<dyn FnMut(&ThreadInfo) + Send + 'a>;

/// How a window is split. By default, any dimension is cut into one part for each thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Hints {
    axis: Option<usize>,
    dynamic_parts: Option<usize>,
    min_workload: usize,
}

impl Hints {
    /// Cuts only along `axis`.
    pub fn along(self, axis: usize) -> Self {
        Self { axis: Some(axis), ..self }
    }

    /// Cuts about `parts` parts, which threads claim as they become free. That balances uneven
    /// parts, and big cores with little ones.
    pub fn dynamic(self, parts: usize) -> Self {
        Self { dynamic_parts: Some(parts), ..self }
    }

    /// Uses no more threads than can have this many of the window's iterations each.
    pub fn min_workload(self, iterations: usize) -> Self {
        Self { min_workload: iterations, ..self }
    }
}

/// What every [`Scheduler`] can do.
///
/// ```
/// use acl_runtime::scheduler::{self, Hints, Kernel, SchedulerExt, ThreadInfo};
/// use acl_runtime::{Result, Shape, TensorPack, TensorViewMut, Window};
///
/// struct Iota(Shape);
///
/// impl Kernel for Iota {
///     fn window(&self) -> Window {
///         self.0.into()
///     }
///
///     fn run(&self, window: &Window, mut pack: TensorPack, _: &ThreadInfo) -> Result<()> {
///         let [part] = pack.take_outputs()?;
///         for (element, index) in part.into_slice::<u64>()?.iter_mut().zip(window[0].range()) {
///             *element = index as u64;
///         }
///         Ok(())
///     }
/// }
///
/// let (kernel, mut data) = (Iota(Shape::new([5])?), [0u64; 5]);
/// let mut outputs = [TensorViewMut::new(&mut data, [5])?];
/// let pack = TensorPack::new(&[], &mut outputs);
/// scheduler::default().schedule_window(&kernel, &kernel.window(), pack, Hints::default())?;
/// assert_eq!(data, [0, 1, 2, 3, 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
pub trait SchedulerExt: Scheduler {
    /// Runs `kernel` over its own window, with an empty pack.
    fn schedule(&self, kernel: &dyn Kernel, hints: Hints) -> Result<()> {
        self.schedule_window(kernel, &kernel.window(), TensorPack::default(), hints)
    }

    /// Runs `kernel` over `window`, and does nothing if that is empty.
    ///
    /// The pack may have up to four outputs, and the window must lie within each. A workspace is
    /// divided evenly among the threads.
    fn schedule_window(
        &self,
        kernel: &dyn Kernel,
        window: &Window,
        pack: TensorPack<'_, '_>,
        hints: Hints,
    ) -> Result<()> {
        let deserved = window.iterations() / hints.min_workload.max(1);
        let threads = self.threads().min(deserved).clamp(1, MAX_THREADS);
        let parts = if threads > 1 { hints.dynamic_parts.unwrap_or(threads) } else { 1 };
        let mut tiles = [const { None }; MAX_OUTPUTS];
        let outputs = pack.outputs.len();
        let grid = named(self.name(), || {
            ensure!(outputs <= MAX_OUTPUTS, "a kernel has at most {MAX_OUTPUTS} outputs");
            if let Some(axis) = hints.axis {
                ensure!(axis < window.rank(), "window {window:?} has no axis {axis} to split");
            }
            let axes = hints.axis.map_or(0..window.rank(), |axis| axis..axis + 1);
            let grid = Grid::new(*window).cut_until(parts, axes);
            for (tiles, output) in tiles.iter_mut().zip(pack.outputs) {
                *tiles = Some(Tiles::new(output.view_mut(), grid)?);
            }
            Ok(grid)
        })?;

        let (threads, inputs) = (threads.min(grid.len()).max(1), pack.inputs);
        let workspace = pack.workspace.unwrap_or_default();
        let slots = Slots::new(workspace, workspace.len() / threads, threads);
        dispatch(self, slots, (grid, tiles), &|(window, tiles), index, scratch| {
            let mut views = tiles.map(|tile| tile.map(|(_, view)| view).unwrap_or_default());
            let pack = TensorPack::new(inputs, &mut views[..outputs]).with_workspace(scratch);
            kernel.run(&window, pack, &ThreadInfo { index, threads, cpu: CpuInfo::host() })
        })
    }

    /// Runs each workload once.
    fn run_workloads(&self, workloads: &mut [Workload<'_>]) -> Result<()> {
        let list = Chunks::new(workloads, 1);
        let threads = self.threads().min(list.parts()).clamp(1, MAX_THREADS);
        dispatch(self, Slots::<u8>::new(&mut [], 0, threads), list, &|(_, workload), index, _| {
            workload[0](&ThreadInfo { index, threads, cpu: CpuInfo::host() });
            Ok(())
        })
    }
}

impl<S: Scheduler + ?Sized> SchedulerExt for S {}
