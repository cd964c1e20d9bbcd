//! Sessions: chosen outputs, the caller's buffers, state and cancellation.

use acl_graph::ops::{BinaryOp, UnaryOp};
use acl_graph::{
    Context, DataType, Dim, ErrorKind, Graph, Iteration, Model, Session, SessionOptions,
    TensorView, TensorViewMut,
};

/// Of a list `new`: `history` with that appended, its running `sum`, and its `squares`.
fn recorder() -> Model {
    let mut graph = Graph::new();
    let past = graph.input("past", DataType::I32, ["batch", "before"]);
    let total = graph.input("total", DataType::I32, [Dim::from("batch"), Dim::from(1)]);
    let new = graph.input("new", DataType::I32, [Dim::from("batch"), Dim::from(1)]);
    let outputs = [
        ("history", graph.concat(&[past, new], 1)),
        ("sum", graph.binary(total, new, BinaryOp::Add)),
        ("squares", graph.binary(new, new, BinaryOp::Mul)),
        ("negated", graph.unary(past, UnaryOp::Neg)),
    ];
    outputs.into_iter().for_each(|(name, value)| graph.output(name, value));
    graph.compile(&Context::default()).unwrap()
}

fn stateful(model: &Model) -> Session {
    model
        .session_with(&SessionOptions::default().state("past", "history").state("total", "sum"))
        .unwrap()
}

fn column(numbers: &[i32]) -> [(&'static str, TensorView<'_>); 1] {
    [("new", TensorView::new(numbers, [numbers.len(), 1]).unwrap())]
}

fn state(session: &Session, name: &str) -> Vec<i32> {
    session.state(name).unwrap().to_vec().unwrap()
}

#[test]
fn states_pass_from_run_to_run_and_sessions_share_none() {
    let model = recorder();
    let (mut first, mut second) = (stateful(&model), stateful(&model));
    drop(model);
    assert_eq!(Vec::from_iter(first.inputs().map(|input| input.name())), ["new"]);
    first.run(&column(&[1, 10])).unwrap();
    second.run(&column(&[7])).unwrap();
    let outputs = first.run(&column(&[2, 20])).unwrap();
    let results =
        Vec::from_iter(outputs.iter().map(|(name, it)| (name, it.to_vec::<i32>().unwrap())));
    assert_eq!(results, [("squares", vec![4, 400]), ("negated", vec![-1, -10])]);
    assert_eq!([state(&first, "past"), state(&first, "total")], [vec![1, 2, 10, 20], vec![3, 30]]);
    assert_eq!((state(&second, "past"), first.cached_len()), (vec![7], 2));

    first.reset();
    first.set_state("total", TensorView::new(&[100], [1, 1]).unwrap()).unwrap();
    first.run(&column(&[5])).unwrap();
    assert_eq!([state(&first, "past"), state(&first, "total")], [[5], [105]]);
}

#[test]
fn a_state_that_was_rewritten_cannot_be_rewound() {
    let mut session = stateful(&recorder());
    (1..=3).for_each(|number| _ = session.run(&column(&[number])).unwrap());
    let message = session.rewind(2).unwrap_err().to_string();
    assert_eq!(message, "state \"total\" was rewritten at length 3, so it cannot be rewound to 2");
    assert_eq!(state(&session, "past"), [1, 2, 3]);
}

#[test]
fn a_state_that_no_longer_suits_its_input_is_refused() {
    let options = SessionOptions::default().state("total", "history").state("past", "history");
    let mut session = recorder().session_with(&options).unwrap();
    (0..2).for_each(|number| _ = session.run(&column(&[number])).unwrap());
    let message = session.run(&column(&[2])).unwrap_err().to_string();
    assert!(message.starts_with("input \"total\" is i32[1, 2]"), "{message}");
}

#[test]
fn a_static_cache_is_written_in_place_unless_its_old_value_is_read() {
    for reads_old in [false, true] {
        let mut graph = Graph::new();
        let cache = graph.input("cache", DataType::I32, ["batch", "room"]);
        let new = graph.input("new", DataType::I32, ["batch", "added"]);
        let starts = graph.input("starts", DataType::I64, ["batch"]);
        let written = graph.scatter_cache(cache, new, starts, 1);
        let change = graph.binary(written, if reads_old { cache } else { written }, BinaryOp::Sub);
        graph.output("written", written);
        graph.output("change", change);
        let options = SessionOptions::default().kv_cache(true).dim("room", 3);
        let mut session =
            graph.compile(&Context::default()).unwrap().session_with(&options).unwrap();

        let mut write = |new: [i32; 2], starts: [i64; 2]| {
            let inputs = [column(&new)[0].clone(), ("starts", TensorView::new(&starts, [2])?)];
            session.run(&inputs)?[0].to_vec::<i32>()
        };
        write([1, 2], [0, 1]).unwrap();
        assert!(write([7, 7], [1, 3]).unwrap_err().to_string().contains("do not fit"));
        let change = write([5, 9], [2, 1]).unwrap();
        assert_eq!(change, if reads_old { [0, 0, 5, 0, 7, 0] } else { [0; 6] });
        assert_eq!(state(&session, "cache"), [1, 0, 5, 0, 9, 0]);
    }
}

#[test]
fn reserved_room_spares_a_long_run_all_allocations() {
    let mut session = stateful(&recorder());
    session.select(&["squares"]).unwrap();
    session.reserve(5000).unwrap();
    let mut step = |number| _ = session.run(&column(&[number; 16])).unwrap();
    (0..3).for_each(&mut step);
    assert_eq!(allocation_counter::measure(|| (3..5000).for_each(&mut step)).count_total, 0);
    assert_eq!(state(&session, "past")[..5000], Vec::from_iter(0..5000));
}

#[test]
fn only_the_selected_outputs_are_computed_and_written_to_the_callers_buffers() {
    let mut session = recorder().session();
    let numbers = TensorView::new(&[2, 3], [2, 1]).unwrap();
    let inputs = ["past", "total", "new"].map(|name| (name, numbers.clone()));
    session.select(&["squares"]).unwrap();
    assert_eq!(session.profile(&inputs).unwrap().steps.len(), 1);

    session.select(&["history", "squares"]).unwrap();
    let (mut transposed, mut squares) = ([0; 4], [0; 2]);
    let mut buffers = [
        TensorViewMut::new(&mut transposed, [2, 2]).unwrap().permute(&[1, 0]).unwrap(),
        TensorViewMut::new(&mut squares, [2, 1]).unwrap(),
    ];
    session.run_into(&inputs, &mut buffers).unwrap();
    buffers.reverse();
    let message = session.run_into(&inputs, &mut buffers).unwrap_err().to_string();
    assert_eq!(message, "output \"history\" is i32[2, 2], but its buffer is i32[2, 1]");
    assert_eq!((transposed, squares), ([2, 3, 2, 3], [4, 9]));
    assert!(session.select(&["absent"]).unwrap_err().to_string().contains("the model has history"));
}

#[test]
fn another_thread_stops_an_endless_loop_and_the_session_goes_on() {
    let mut graph = Graph::new();
    let (trips, zero) = (graph.input("trips", DataType::I64, [1]), graph.scalar(0i64));
    let body = |body: &mut Graph, number, [sum]: [_; 1]| {
        Ok(Iteration::new([body.binary(sum, number, BinaryOp::Add)]))
    };
    let sums = graph.while_loop(Some(trips), None, [zero], body).unwrap();
    graph.output("sum", sums.carried[0]);
    let mut session = graph.compile(&Context::default()).unwrap().session();

    let canceller = session.canceller();
    let mut run =
        |trips: i64| session.run(&[("trips", TensorView::new(&[trips], [1])?)])?[0].to_vec::<i64>();
    let other = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(20));
        canceller.cancel();
    });
    assert_eq!(run(i64::MAX).unwrap_err().kind(), ErrorKind::Cancelled);
    other.join().unwrap();
    assert_eq!(run(5).unwrap(), [10]);
}

#[test]
fn taken_outputs_outlast_later_runs_and_a_condition_cancels_while_it_holds() -> acl_graph::Result<()>
{
    let mut graph = Graph::new();
    let x = graph.input("x", DataType::I32, [1]);
    let y = graph.concat(&[x, x], 0);
    graph.output("y", y);
    let mut session = graph.compile(&Context::default())?.session();
    session.run(&[("x", TensorView::new(&[1i32], [1])?)])?;
    let taken = session.take_outputs();

    let inputs = [("x", TensorView::new(&[2i32], [1])?)];
    session.cancel_when(|| true);
    for _ in 0..2 {
        assert_eq!(session.run(&inputs).unwrap_err().kind(), ErrorKind::Cancelled);
    }
    session.cancel_when(|| false);
    assert_eq!(session.run(&inputs)?[0].as_slice::<i32>()?, [2, 2]);
    assert_eq!(taken.get("y").unwrap().as_slice::<i32>()?, [1, 1]);
    Ok(())
}
