//! Describing branches and loops.

use acl_graph::ops::BinaryOp::{Add, Less, Mul};
use acl_graph::{Bool, DataType, Error, Graph, Iteration};

use super::case::{check, refusal};

#[test]
fn each_branch_reads_its_own_values_of_the_graph() {
    for (holds, expected) in [(true, [20, 3]), (false, [7, 2])] {
        check(|graph, feeds| {
            let condition = feeds.input(graph, &[Bool::from(holds)], &[]);
            let [a, b, c] = [2, 3, 5i32].map(|number| feeds.input(graph, &[number], &[]));
            let ten = graph.scalar(10i32);
            let results = graph.if_else(
                condition,
                |body| Ok(vec![body.binary(ten, a, Mul), b]),
                |body| Ok(vec![body.binary(c, a, Add), a]),
            );
            for (result, expected) in results.unwrap().into_iter().zip(expected) {
                feeds.expect(graph, result, &[expected], &[]);
            }
        });
    }
}

#[test]
fn a_body_reads_values_from_any_depth() {
    check(|graph, feeds| {
        // Sums `3 * i` for i below 2, and else `100 + j` for each j below i.
        let (four, three) = (feeds.input(graph, &[4i64], &[]), feeds.input(graph, &[3i64], &[]));
        let [zero, two, hundred] = [0, 2, 100i64].map(|number| graph.scalar(number));
        let total = graph.while_loop(Some(four), None, [zero], |body, i, [sum]| {
            let is_early = body.binary(i, two, Less);
            let early = |branch: &mut Graph| {
                let term = branch.binary(i, three, Mul);
                Ok([branch.binary(sum, term, Add)])
            };
            let late = |branch: &mut Graph| {
                let inner = branch.while_loop(Some(i), None, [sum], |inner, j, [sum]| {
                    let term = inner.binary(hundred, j, Add);
                    Ok(Iteration::new([inner.binary(sum, term, Add)]))
                });
                Ok(inner?.carried)
            };
            Ok(Iteration::new(body.if_else(is_early, early, late)?))
        });
        feeds.expect(graph, total.unwrap().carried[0], &[3 + 201 + 303i64], &[]);
    });
}

#[test]
fn a_branch_that_nothing_needs_leaves_the_others_their_bodies() {
    check(|graph, feeds| {
        let (condition, x) =
            (feeds.input(graph, &[Bool::from(false)], &[]), feeds.input(graph, &[1i32], &[]));
        let adding = |term: i32| {
            move |body: &mut Graph| {
                let term = body.scalar(term);
                Ok([body.binary(x, term, Add)])
            }
        };
        let [_, second, third] = [10, 20, 30]
            .map(|term| graph.if_else(condition, adding(-term), adding(term)).unwrap()[0]);
        feeds.expect(graph, second, &[21i32], &[]);
        feeds.expect(graph, third, &[31i32], &[]);
    });
}

#[test]
fn a_loop_runs_while_its_condition_holds_and_maybe_not_at_all() {
    for (starts, last, all) in [(true, [8, 13], &[1, 2, 3, 5, 8][..]), (false, [1, 1], &[])] {
        check(|graph, feeds| {
            let starts = feeds.input(graph, &[Bool::from(starts)], &[]);
            let (one, ten) = (graph.list(&[1i32]), graph.scalar(10i32));
            let fibonacci = graph.while_loop(None, Some(starts), [one, one], |body, _, [a, b]| {
                let sum = body.binary(a, b, Add);
                let is_small = body.binary(sum, ten, Less);
                Ok(Iteration::new([b, sum]).continue_if(is_small).scan(b, DataType::I32, [1]))
            });
            let fibonacci = fibonacci.unwrap();
            let pair = graph.concat(&fibonacci.carried, 0);
            feeds.expect(graph, pair, &last, &[2]);
            feeds.expect(graph, fibonacci.stacks[0], all, &[all.len(), 1]);
        });
    }
}

#[test]
fn a_body_that_does_not_suit_its_node_is_refused_at_once_and_leaves_no_trace() {
    check(|graph, feeds| {
        let (x, condition) = (feeds.input(graph, &[2i64], &[]), graph.scalar(Bool::from(true)));
        let uneven = graph.if_else(condition, |_| Ok(vec![x, x]), |_| Ok(vec![x]));
        assert_eq!(uneven.unwrap_err().to_string(), "one branch has 2 results, and the other 1");
        let failed = graph.if_else(condition, |_| Ok([x]), |_| Err(Error::invalid("no weights")));
        assert_eq!(failed.unwrap_err().to_string(), "no weights");
        let lossy = graph.while_loop(Some(x), None, vec![x], |_, _, _| Ok(Iteration::new(vec![])));
        assert_eq!(
            lossy.unwrap_err().to_string(),
            "the loop carries 1 values, but its body gives 0"
        );
        let endless = graph.while_loop(None, Some(condition), [x], |_, _, x| Ok(Iteration::new(x)));
        assert!(endless.unwrap_err().to_string().contains("never end"));
        feeds.expect(graph, x, &[2i64], &[]);
    });
}

#[test]
fn a_body_has_no_named_inputs_or_outputs() {
    let with_input = refusal(|graph, _| {
        let x = graph.scalar(Bool::from(true));
        graph.if_else(x, |body| Ok([body.input("y", DataType::F32, [1])]), |_| Ok([x])).unwrap();
    });
    assert!(with_input.contains("a body cannot have input \"y\""), "{with_input}");
    let with_output = refusal(|graph, _| {
        let x = graph.scalar(Bool::from(true));
        let then = |body: &mut Graph| {
            body.output("y", x);
            Ok([x])
        };
        graph.if_else(x, then, |_| Ok([x])).unwrap();
    });
    assert!(with_output.contains("a body cannot have output \"y\""), "{with_output}");
}
