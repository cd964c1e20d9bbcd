//! The three methods that users call, for an operator that takes them in the usual form.

/// Gives a [`Definition`](super::Definition) with one output its `validate`, `new` and `run`.
///
/// Each takes the inputs, in the order given. The first two then take the options, from which the
/// closure makes the operator for a CPU. A doc comment adds to that of `validate`.
macro_rules! typed_methods {
    (
        $(#[$doc:meta])*
        $operator:ident($($input:ident),+ $(; $($option:ident: $type:ty),+)?),
        |$cpu:pat_param| $make:expr
    ) => {
        impl $operator {
            /// Checks the operands and describes the result.
            $(#[$doc])*
            pub fn validate($($input: &TensorInfo),+ $($(, $option: $type)+)?) -> Result<TensorInfo> {
                let $cpu = CpuInfo::host();
                Self::describe(&$make, &[$($input),+])
            }

            /// Checks the operands, and configures the operator for the context's CPU.
            pub fn new(ctx: &Context, $($input: &TensorInfo),+ $($(, $option: $type)+)?) -> Result<Self> {
                let $cpu = ctx.cpu();
                Self::configure($make, &[$($input),+])
            }

            /// Writes the result to `dst`.
            pub fn run(&self, ctx: &Context, $($input: TensorView<'_>,)+ dst: TensorViewMut<'_>) -> Result<()> {
                self.execute(ctx, TensorPack::new(&[$($input),+], &mut [dst]))
            }
        }
    };
}

pub(crate) use typed_methods;
