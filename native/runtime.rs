//! The threads on which the HTTP and MCP libraries do their waiting. A run itself blocks.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
        Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("the system grants two threads")
    });
    &RUNTIME
}
