//! Every scheduler, faulty ones included, does all the work exactly once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Barrier, Mutex};

use acl_core::Dimension;
use acl_runtime::scheduler::{self, *};
use acl_runtime::*;

use crate::faulty::schedulers;

/// Adds one to its outputs, and records its parts.
struct Count(Window, Mutex<Vec<(Window, usize)>>);

impl Count {
    fn over(dimensions: &[Dimension]) -> Self {
        Self(Window::new(dimensions).unwrap(), Mutex::default())
    }

    fn parts(self) -> Vec<(Window, usize)> {
        self.1.into_inner().unwrap()
    }
}

impl Kernel for Count {
    fn window(&self) -> Window {
        self.0
    }

    fn run(&self, window: &Window, pack: TensorPack<'_, '_>, thread: &ThreadInfo) -> Result<()> {
        assert!(thread.index < thread.threads && thread.cpu == CpuInfo::host());
        self.1.lock().unwrap().push((*window, thread.index));
        for output in pack.outputs {
            output.rows_mut::<u8>()?.for_each(|mut row| row.iter_mut().for_each(|x| *x += 1));
        }
        Ok(())
    }
}

#[test]
fn names_print() {
    let names: Vec<_> = schedulers().iter().map(ToString::to_string).collect();
    assert_eq!(
        [0, 1, 3, 5].map(|i| &names[i][..]),
        ["Single Thread", "Thread Pool", "Rayon", "Custom"]
    );
}

#[test]
fn a_given_window_is_covered_once_and_nothing_else() -> Result<()> {
    let all = Hints::default();
    for scheduler in schedulers() {
        for hints in [all, all.along(1), all.dynamic(8), all.along(0).dynamic(100)] {
            let (kernel, mut data) = (Count::over(&[(0..5).into(), (0..20).into()]), [0u8; 100]);
            let window = Window::new(&[(1..4).into(), Dimension::new(2, 19, 4)?])?;
            let mut outputs = [TensorViewMut::new(&mut data, [5, 20])?];
            scheduler.schedule_window(
                &kernel,
                &window,
                TensorPack::new(&[], &mut outputs),
                hints,
            )?;
            let expected: Vec<u8> = (0..100)
                .map(|i| ((20..80).contains(&i) && (2..19).contains(&(i % 20))).into())
                .collect();
            assert_eq!(data[..], expected, "{scheduler:?} {hints:?}");
            assert!(kernel.parts().iter().all(|(part, _)| part.is_sub_window_of(&window)));
        }
    }
    Ok(())
}

#[test]
fn hints_decide_the_parts() -> Result<()> {
    let (pool, all) = (ThreadPool::new(4)?, Hints::default());
    for (hints, parts) in [
        (all, 4),
        (all.along(0), 3),
        (all.along(1).dynamic(10), 10),
        (all.along(1).min_workload(150), 2),
        (all.min_workload(1000), 1),
    ] {
        let kernel = Count::over(&[(0..3).into(), (0..100).into()]);
        pool.schedule(&kernel, hints)?;
        let made = kernel.parts().len();
        assert!(if hints == all { made >= parts } else { made == parts }, "{hints:?} made {made}");
    }
    assert!(pool.schedule(&Count::over(&[]), all.along(0)).is_err());
    Ok(())
}

#[test]
fn single_thread_works_in_order_on_the_caller() -> Result<()> {
    let (caller, order) = (std::thread::current().id(), &Mutex::new(vec![]));
    let workload = |number| -> Workload<'_> {
        Box::new(move |thread| {
            order.lock().unwrap().push((number, thread.index, std::thread::current().id()))
        })
    };
    SingleThread.run_workloads(&mut (0..4).map(workload).collect::<Vec<_>>())?;
    assert_eq!(*order.lock().unwrap(), [0, 1, 2, 3].map(|number| (number, 0, caller)));

    assert_eq!((SingleThread.threads(), SingleThread.set_threads(1)), (1, Ok(())));
    let error = SingleThread.set_threads(2).unwrap_err();
    assert_eq!(error.to_string(), "Single Thread: the number of threads is 1, and cannot be 2");

    let empty = Count::over(&[(0..4).into(), (3..3).into()]);
    SingleThread.schedule(&empty, Hints::default().along(1))?;
    assert_eq!(empty.parts(), []);
    Ok(())
}

#[test]
fn the_pool_really_has_the_threads_it_is_given() -> Result<()> {
    let pool = ThreadPool::new(1)?;
    for threads in [4, 2, 5] {
        pool.set_threads(threads)?;
        // This hangs unless that many threads run at once.
        let barrier = Barrier::new(threads);
        let workload = |_| -> Workload<'_> { Box::new(|_| _ = barrier.wait()) };
        pool.run_workloads(&mut (0..threads).map(workload).collect::<Vec<_>>())?;
        assert_eq!(pool.threads(), threads);
    }
    assert!(pool.set_threads(0).is_err());
    Ok(())
}

#[test]
fn a_panic_reaches_the_caller_and_nested_calls_finish() -> Result<()> {
    for scheduler in schedulers() {
        let failing = |number| -> Workload<'_> { Box::new(move |_| assert_ne!(number, 5)) };
        let mut workloads: Vec<_> = (0..8).map(failing).collect();
        assert!(
            catch_unwind(AssertUnwindSafe(|| scheduler.run_workloads(&mut workloads))).is_err()
        );

        let kernel = Count::over(&[(0..6).into()]);
        let nested = |_| -> Workload<'_> {
            Box::new(|_| scheduler.schedule(&kernel, Hints::default()).unwrap())
        };
        scheduler.run_workloads(&mut (0..8).map(nested).collect::<Vec<_>>())?;
        assert_eq!(kernel.parts().iter().map(|(part, _)| part.iterations()).sum::<usize>(), 48);
    }
    Ok(())
}

#[test]
fn work_goes_to_the_context_or_else_to_the_replaceable_default() -> Result<()> {
    let own = Context::builder().threads(1).build()?;
    let replacement: Arc<dyn Scheduler> = Arc::new(Rayon::new());
    scheduler::set_default(replacement.clone());
    assert!(Arc::ptr_eq(&scheduler::for_context(None), &replacement));
    assert!(Arc::ptr_eq(Context::default().scheduler(), &replacement));
    assert_eq!(scheduler::for_context(Some(&own)).name(), "Single Thread");
    assert!(Context::builder().threads(2).scheduler(replacement).build().is_err());
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn idle_workers_go_to_sleep() -> Result<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let pool = ThreadPool::with_start_handler(2, move |_| {
        _ = sender.send(std::fs::read_link("/proc/thread-self"))
    })?;
    let stat = std::path::Path::new("/proc").join(receiver.recv().unwrap().unwrap()).join("stat");
    pool.schedule(&Count::over(&[(0..2).into()]), Hints::default())?;
    let is_asleep = |_| {
        std::thread::sleep(std::time::Duration::from_millis(5));
        std::fs::read_to_string(&stat).unwrap().contains(") S ")
    };
    assert!((0..10_000).any(is_asleep));
    Ok(())
}
