//! The methods that users call, from a list of an operator's operands.
//!
//! An operand is one tensor, as in `src`, or has the form `bias: Option<_>` or `inputs: [_; 3]`.
//! The inputs of `run` may also be one `inputs: [_]` of any length.

/// Gives a [`Definition`](super::Definition) its `validate`, `new` and `run`.
///
/// Each takes the inputs, in the order given. The first two then take the options, from which the
/// closure makes the operator for a CPU. A doc comment adds to that of `validate`. Outputs other
/// than one `dst` follow an arrow, with what `validate` returns for them. An operator of one
/// input may end the list `with run_in_place`.
macro_rules! typed_methods {
    ($(#[$doc:meta])* $operator:ident $parameters:tt, $($rest:tt)+) => {
        typed_methods!($(#[$doc])* $operator $parameters -> (dst): TensorInfo, $($rest)+);
    };
    (
        $(#[$doc:meta])*
        $operator:ident(
            $($input:ident $(: $form:tt $(<_>)?)?),* $(; $($option:ident: $type:ty),+)?
        ) -> $outputs:tt: $described:ty,
        |$cpu:pat_param| $make:expr $(, with $in_place:ident)?
    ) => {
        impl $operator {
            /// Checks the operands and describes what a run writes.
            $(#[$doc])*
            pub fn validate(
                $($input: operand!(&TensorInfo $(as $form)?),)* $($($option: $type),+)?
            ) -> Result<$described> {
                let $cpu = CpuInfo::host();
                Self::describe::<_, &TensorInfo>(&$make, &operand!(list $($input $(as $form)?),*))
            }

            /// Checks the operands, and configures the operator for the context's CPU.
            pub fn new(
                ctx: &Context,
                $($input: operand!(&TensorInfo $(as $form)?),)* $($($option: $type),+)?
            ) -> Result<Self> {
                let $cpu = ctx.cpu();
                Self::configure::<&TensorInfo>($make, &operand!(list $($input $(as $form)?),*))
            }

            run_methods! {
                /// Checks the tensors and computes the outputs.
                run($($input $(: $form)?),*) -> $outputs;
            }

            $(/// Replaces `tensor` by the result for it.
            pub fn $in_place(&self, ctx: &Context, tensor: TensorViewMut<'_>) -> Result<()> {
                self.execute_in_place(ctx, TensorPack::new(&[], &mut [tensor]))
            })?
        }
    };
}

/// Methods that take some inputs and then some outputs, and execute the operator on them.
macro_rules! run_methods {
    ($(
        $(#[$doc:meta])*
        $name:ident($($input:ident $(: $form:tt $(<_>)?)?),*)
            -> ($($output:ident $(: $output_form:tt $(<_>)?)?),+);
    )+) => {$(
        $(#[$doc])*
        pub fn $name(
            &self,
            ctx: &Context,
            $($input: operand!(TensorView<'_> $(as $form)?),)*
            $($output: operand!(TensorViewMut<'_> $(as $output_form)?),)+
        ) -> Result<()> {
            let inputs = &operand!(list $($input $(as $form)?),*);
            let outputs = &mut operand!(list $($output $(as $output_form)?),+);
            self.execute(ctx, TensorPack::new(inputs, outputs))
        }
    )+};
}

/// The type of an operand of some form, or a `list` of the tensors of several, on the stack.
macro_rules! operand {
    (list $($name:ident),*) => { [$($name),*] };
    (list $name:ident as [_]) => { *$name };
    (list $($name:ident $(as $form:tt)?),*) => {
        ArrayVec::<_, 8>::from_iter([].into_iter()$(.chain(operand!(each $name $($form)?)))*)
    };
    (each $name:ident) => { [$name] };
    (each $name:ident $form:tt) => { $name };
    ($tensor:ty) => { $tensor };
    ($tensor:ty as [_]) => { &[$tensor] };
    ($tensor:ty as Option) => { Option<$tensor> };
    ($tensor:ty as [_; $len:literal]) => { [$tensor; $len] };
}

pub(crate) use {operand, run_methods, typed_methods};
