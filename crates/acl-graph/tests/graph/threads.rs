//! One network under many callers, while its pool changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use acl_graph::networks::ResNet;
use acl_graph::{CompileOptions, Context, Model, Tensor};
use acl_runtime::scheduler::{Scheduler, ThreadPool};

use crate::tape::Tape;

/// A pool that has grown or shrunk whenever it is asked for its size.
struct Restless(ThreadPool, AtomicUsize);

impl Scheduler for Restless {
    fn threads(&self) -> usize {
        let turn = self.1.fetch_add(1, Ordering::Relaxed);
        self.0.set_threads([1, 3, 8, 2, 5][turn % 5]).unwrap();
        self.0.threads()
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        self.0.broadcast(threads, job);
    }
}

fn logits(model: &Model, image: &Tensor) -> Vec<u8> {
    model.run(&[("input", image.view())]).unwrap()[0].as_bytes().to_vec()
}

#[test]
fn callers_with_their_own_shapes_share_a_model_on_a_pool_of_any_size() {
    // Fewer plans are kept than are in use, so callers also plan and evict beside each other.
    let options = CompileOptions::default().cached_plans(2);
    let compile = |ctx: Context| ResNet::Depth18.seeded(1).unwrap().compile_with(&ctx, &options);
    let images = [32, 48, 64].map(|side| Tape::new(1).random(&[1, 3, side, side], -2.0..2.0));
    let restless = Arc::new(Restless(ThreadPool::new(1).unwrap(), AtomicUsize::new(0)));
    let [serial, shared @ ..] = [
        Context::builder().threads(1),
        Context::builder().threads(8),
        Context::builder().scheduler(restless),
    ]
    .map(|builder| compile(builder.build().unwrap()).unwrap());
    let expected = images.each_ref().map(|image| logits(&serial, image));
    for model in &shared {
        std::thread::scope(|scope| {
            for caller in 0..4 {
                let turns = images.iter().zip(&expected).cycle().skip(caller).take(5);
                scope.spawn(|| {
                    turns.for_each(|(image, bits)| assert!(logits(model, image) == *bits))
                });
            }
        });
    }
}
