//! `plugin::Provider`, as another crate implements it: a new required method fails here.

use teardown::plugin::{
    ApplyRequest, ConfigureRequest, Diagnostic, MoveRequest, PlanRequest, Provider, ReadRequest,
    Response, Schemas, ValidateRequest, Value,
};

use crate::any;

struct Outside;

implemented! { Provider => Outside; }

macro_rules! methods {
    ($($name:ident($request:ty) -> $output:ty;)*) => {$(
        async fn $name(&self, _: $request) -> $output {
            any()
        }
    )*};
}

impl Provider for Outside {
    fn schemas(&self) -> Schemas {
        any()
    }

    methods! {
        validate_provider(Value) -> Vec<Diagnostic>;
        configure(ConfigureRequest) -> Vec<Diagnostic>;
        validate_resource(ValidateRequest) -> Vec<Diagnostic>;
        read(ReadRequest) -> Response;
        plan(PlanRequest) -> Response;
        apply(ApplyRequest) -> Response;
        allow_move(MoveRequest) -> Result<(), Diagnostic>;
    }
}
