//! A program that uses every public item of release 0.1.0. Compiling it is the test: it fails if an
//! item moves or changes, or if a struct or an enum grows. Change the library, and not these lists.
//!
//! The lists were generated from rustdoc's JSON for commit 5928dac. A generic item is pinned at one type.
#![allow(clippy::type_complexity, reason = "the types are the released ones")]

use std::marker::PhantomData;

/// Unlike a plain `let`, this allows no coercion.
fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

fn any<T>() -> T {
    unreachable!("only compiled")
}

/// The public fields of structs that also have private ones.
macro_rules! fields {
    ($($name:ident $(<$($generic:tt),*>)? { $($field:tt: $ty:ty),* })*) => {$(
        const _: fn(&$name $(<$($generic),*>)?) = |_it| {
            $(let _: std::marker::PhantomData<$ty> = crate::type_of(&_it.$field);)*
        };
    )*};
}

/// Structs with these fields and no others.
macro_rules! structs {
    ($($name:ident $(<$($generic:tt),*>)? { $($field:tt: $ty:ty),* })*) => {$(
        const _: fn(&$name $(<$($generic),*>)?) = |$name { $($field: _),* }| {};
        fields! { $name $(<$($generic),*>)? { $($field: $ty),* } }
    )*};
}

/// Enums with these variants and no others.
macro_rules! enums {
    ($($name:ident { $($variant:ident $({ $($field:tt: $ty:ty),* })?),* })*) => {$(
        const _: fn(&$name) = |it| match it {
            $($name::$variant { $($($field: _),*)? } => {
                $($(if let $name::$variant { $field: field, .. } = it {
                    let _: std::marker::PhantomData<$ty> = crate::type_of(field);
                })*)?
            })*
        };
    )*};
}

/// Constants, and functions as pointers.
macro_rules! typed {
    ($($item:path: $ty:ty;)*) => {$(const _: $ty = $item;)*};
}

macro_rules! asynchronous {
    ($($function:path: ($($argument:ty),*) -> $output:ty;)*) => {$(
        const _: fn() = || drop(async {
            let output = $function($(crate::any::<$argument>()),*).await;
            let _: std::marker::PhantomData<$output> = crate::type_of(&output);
        });
    )*};
}

/// Functions that give an iterator of a type that has no name.
macro_rules! opaque {
    ($($function:path: ($($argument:ty),*) -> impl Iterator<Item = $item:ty>;)*) => {$(
        const _: fn() = || {
            let _: Option<$item> = $function($(crate::any::<$argument>()),*).next();
        };
    )*};
}

macro_rules! implemented {
    ($($bound:path => $($ty:ty),*;)*) => {$(
        const _: () = {
            const fn holds<T: $bound>() {}
            $(holds::<$ty>();)*
        };
    )*};
}

#[allow(
    clippy::disallowed_methods,
    reason = "the writes are released items, and nothing here runs"
)]
mod cluster;
mod engine;
mod fronts;
mod helm;
mod objects;
mod plan;
mod plugin;
mod provider_trait;
