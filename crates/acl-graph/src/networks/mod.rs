//! Well-known networks, written with the public builder.

mod resnet;

pub use resnet::ResNet;
