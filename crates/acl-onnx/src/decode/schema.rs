//! What the outline must know of the fields in [`proto`](crate::proto).

use super::Number;
use crate::limits::Tally;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Message {
    Model,
    Property,
    OperatorSet,
    Graph,
    Function,
    Node,
    Attribute,
    ValueInfo,
    Type,
    /// Types nest no further than an optional sequence of tensors, so that their depth is bounded.
    OptionalType,
    ContentType,
    SequenceType,
    ItemType,
    TensorType,
    Shape,
    Dimension,
    Tensor,
    Entry,
    /// One that only counts.
    Opaque,
}

#[derive(Clone, Copy)]
pub(super) enum Content {
    /// A number, or bytes.
    Plain,
    Text,
    /// A list, packed or not.
    Numbers(Number),
    Nested(Message),
}

impl Message {
    /// What a field holds, and if it is repeated the limit that it counts towards. A field that is
    /// not listed is left out.
    pub(super) fn field(self, tag: u64) -> Option<(Content, Option<Tally>)> {
        use Content::*;
        use Message::*;
        let [node, edge, entry] = [Tally::Nodes, Tally::Edges, Tally::Entries].map(Some);
        Some(match (self, tag) {
            (Model, 2..=6) => (Plain, None),
            (Model, 7) => (Nested(Graph), None),
            (Model, 8) => (Nested(OperatorSet), entry),
            (Model, 14) => (Nested(Property), entry),
            (Model, 25) => (Nested(Function), entry),
            (Property, 1 | 2) => (Plain, None),

            (OperatorSet, 1) => (Text, None),
            (OperatorSet, 2) => (Plain, None),

            (Graph, 1) => (Nested(Node), node),
            (Graph, 2) => (Plain, None),
            (Graph, 5) => (Nested(Tensor), entry),
            (Graph, 11 | 12) => (Nested(ValueInfo), entry),
            (Graph, 15) => (Nested(Opaque), entry),

            (Function, 1 | 10 | 13) => (Text, None),
            (Function, 4 | 5) => (Text, edge),
            (Function, 7) => (Nested(Node), node),
            (Function, 9) => (Nested(OperatorSet), entry),
            (Function, 11) => (Nested(Attribute), edge),

            (Node, 1 | 2) => (Text, edge),
            (Node, 3 | 4 | 7 | 8) => (Text, None),
            (Node, 5) => (Nested(Attribute), edge),

            (Attribute, 1 | 21) => (Text, None),
            (Attribute, 2..=4 | 20) => (Plain, None),
            (Attribute, 5) => (Nested(Tensor), None),
            (Attribute, 6) => (Nested(Graph), None),
            (Attribute, 7) => (Numbers(Number::Fixed32), entry),
            (Attribute, 8) => (Numbers(Number::Varint), entry),
            (Attribute, 9) => (Plain, entry),
            (Attribute, 14) => (Nested(Type), None),

            (ValueInfo, 1) => (Text, None),
            (ValueInfo, 2) => (Nested(Type), None),
            (Type | ContentType | ItemType, 1) => (Nested(TensorType), None),
            (Type | ContentType, 4) => (Nested(SequenceType), None),
            (Type, 9) => (Nested(OptionalType), None),
            (OptionalType, 1) => (Nested(ContentType), None),
            (SequenceType, 1) => (Nested(ItemType), None),
            (TensorType, 1) => (Plain, None),
            (TensorType, 2) => (Nested(Shape), None),
            (Shape, 1) => (Nested(Dimension), entry),
            (Dimension, 1) => (Plain, None),
            (Dimension, 2) => (Text, None),

            (Tensor, 1) => (Numbers(Number::Varint), entry),
            (Tensor, 2 | 14) => (Plain, None),
            (Tensor, 8) => (Text, None),
            (Tensor, 13) => (Nested(Entry), entry),
            (Entry, 1) => (Text, None),
            (Entry, 2) => (Plain, None),
            _ => return None,
        })
    }
}
