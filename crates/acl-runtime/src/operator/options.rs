//! Options structs, in which a field's type, default and builder method are said once.

/// Declares a non-exhaustive struct of options. A field with a default gets a builder method.
///
/// The other fields are the parameters of the constructor whose signature follows the struct.
/// `impl From<T>;` lets its only parameter stand for the options. Without one, there is `Default`.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {
            $($(#[$doc:meta])* pub $field:ident: $type:tt $(<$item:ty>)? $(= $default:expr)?,)+
        }
        $($constructor:tt)*
    ) => {
        $(#[$attribute])*
        #[non_exhaustive]
        pub struct $name {
            $($(#[$doc])* pub $field: $type $(<$item>)?,)+
        }

        impl $name {
            $(options!(@setter $field: options!(@argument $type $(<$item>)?) $(= $default)?);)+
        }

        options!(@new $name, Self { $($field: options!(@initial $field $(= $default)?)),+ },
            $($constructor)*);
    };

    (@initial $field:ident) => { $field.into() };
    (@initial $field:ident = $default:expr) => { $default };

    // Optional values, lists and pads are set from whatever converts to them.
    (@argument $container:ident<$item:ty>) => { impl Into<$container<$item>> };
    (@argument Pads) => { impl Into<Pads> };
    (@argument $type:ty) => { $type };

    (@setter $field:ident: $argument:ty) => {};
    (@setter $field:ident: $argument:ty = $default:expr) => {
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, $field: $argument) -> Self {
            self.$field = $field.into();
            self
        }
    };

    (@new $name:ident, $value:expr,) => {
        impl Default for $name {
            fn default() -> Self { $value }
        }
    };
    (@new $name:ident, $value:expr,
        $(#[$doc:meta])* pub fn $new:ident $parameters:tt; $(impl From<$only:ty>;)?
    ) => {
        impl $name {
            $(#[$doc])*
            pub fn $new $parameters -> Self { $value }
        }

        $(impl From<$only> for $name {
            fn from(only: $only) -> Self { Self::$new(only) }
        })?
    };
}

pub(crate) use options;
