//! What a run reaches beyond this process: the network, MCP servers and an outside agent.

#[cfg(feature = "network")]
pub use real::{Peers, Shared};
#[cfg(not(feature = "network"))]
pub use refused::{Peers, Shared};

#[cfg(feature = "network")]
mod real {
    use std::path::Path;
    use std::sync::Arc;

    use crate::agent::{Agents, RunAgent};
    use crate::environment::Environment;
    use crate::mcp::servers::{IdleServers, RunServers};
    use crate::net::{Network, RunNetwork};

    /// What outlasts a run.
    #[derive(Default)]
    pub struct Shared {
        pub network: Arc<Network>,
        agents: Agents,
        servers: IdleServers,
    }

    pub struct Peers<'a> {
        pub network: RunNetwork<'a>,
        pub agent: RunAgent<'a>,
        pub servers: RunServers<'a>,
        pub nonce: String,
    }

    impl Shared {
        pub fn peers(&self, environment: &Arc<Environment>, is_offline: bool) -> Peers<'_> {
            let network =
                RunNetwork { shared: &self.network, environment: environment.clone(), is_forbidden: is_offline };
            Peers {
                agent: RunAgent::new(&self.agents, network.clone()),
                servers: RunServers::new(&self.servers, network.clone()),
                network,
                nonce: format!("{:016x}", fastrand::u64(..)),
            }
        }

        pub fn dismiss(&self, folder: &Path) -> Vec<String> {
            self.servers.take_all(|(_, environment)| environment.folder == folder);
            self.agents.dismiss(folder)
        }
    }
}

#[cfg(not(feature = "network"))]
mod refused {
    use std::path::Path;
    use std::sync::Arc;

    use runthrough_engine::drivers::Refusing;

    use crate::environment::Environment;

    #[derive(Default)]
    pub struct Shared {}

    pub struct Peers<'a> {
        pub network: Refusing,
        pub agent: Refusing,
        pub servers: Refusing,
        pub nonce: String,
        shared: std::marker::PhantomData<&'a Shared>,
    }

    impl Shared {
        pub fn peers(&self, _: &Arc<Environment>, _: bool) -> Peers<'_> {
            const LACKING: Refusing = Refusing("Runthrough was built without its `network` feature");
            Peers {
                network: LACKING,
                agent: LACKING,
                servers: LACKING,
                nonce: String::new(),
                shared: Default::default(),
            }
        }

        pub fn dismiss(&self, _: &Path) -> Vec<String> {
            Vec::new()
        }
    }
}
