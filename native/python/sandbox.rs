//! The operating system's sandbox, in which a search runs a Python agent: Landlock for files and ports, and seccomp for
//! what Landlock does not cover. All that the agent's process starts inherits it.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU16, Ordering};

use landlock::{
    ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::child::Scratch;
use crate::environment::Environment;

type Failure = Box<dyn std::error::Error>;

/// Each reaches past Landlock, to other processes or to the whole machine.
const FORBIDDEN: [i64; 24] = [
    libc::SYS_listen,
    libc::SYS_io_uring_setup,
    libc::SYS_kill,
    libc::SYS_pidfd_send_signal,
    libc::SYS_rt_sigqueueinfo,
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_shmget,
    libc::SYS_msgget,
    libc::SYS_semget,
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_bpf,
    libc::SYS_setns,
    libc::SYS_unshare,
    libc::SYS_reboot,
    libc::SYS_init_module,
    libc::SYS_finit_module,
    libc::SYS_delete_module,
    libc::SYS_settimeofday,
    libc::SYS_clock_settime,
    libc::SYS_sethostname,
    libc::SYS_swapon,
    libc::SYS_swapoff,
];
/// Landlock does not guard a file's mode, owner, times or attributes. To copy a file sets them, so these seem to work.
const WITHOUT_EFFECT: &[i64] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utime,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_utimes,
];
/// It has this number on every architecture, and `libc` names it only on some.
const FCHMODAT2: i64 = 452;

#[derive(Debug)]
pub struct Sandbox {
    folder: Scratch,
    /// It holds the one port that the agent may connect to. A fork connects here, as it may use no Unix socket.
    pub door: Mutex<TcpListener>,
    pub port: u16,
    endpoints: AtomicU16,
    rules: RulesetCreated,
    filters: [BpfProgram; 2],
    /// As hexadecimal text. The process sets it itself, as it would keep the interpreter from starting.
    against_programs: String,
}

impl Sandbox {
    pub fn new() -> Result<Self, String> {
        let folder = Scratch::new()?;
        let build = || -> Result<Self, Failure> {
            let door = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let port = door.local_addr()?.port();
            let always = |calls: &[i64]| calls.iter().map(|call| (*call, Vec::new())).collect::<BTreeMap<_, _>>();
            let forbidden = always(&FORBIDDEN).into_iter().chain(of_sockets()?).collect();
            let against_programs = filter(always(&[libc::SYS_execve, libc::SYS_execveat]), libc::EPERM)?;
            let bytes = against_programs
                .iter()
                .flat_map(|step| [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat());
            Ok(Self {
                rules: rules(folder.path(), port)?,
                filters: [filter(forbidden, libc::EPERM)?, filter(always(WITHOUT_EFFECT), 0)?],
                against_programs: bytes.map(|byte| format!("{byte:02x}")).collect(),
                door: door.into(),
                port,
                endpoints: AtomicU16::new(0),
                folder,
            })
        };
        build().map_err(|error| format!("it needs Landlock as of Linux 6.7, and seccomp ({error})"))
    }

    /// The only one in which the agent can write.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// For a run's model. Each has the sandbox's port, at a loopback address of its own.
    pub fn next_address(&self) -> SocketAddr {
        let [high, low] = self.endpoints.fetch_add(1, Ordering::Relaxed).to_be_bytes();
        (Ipv4Addr::new(127, 1, high, low), self.port).into()
    }

    pub fn confine(&self, command: &mut Command, environment: &Environment) -> Result<(), String> {
        let given = command
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_str()?.to_owned(), value?.to_str()?.to_owned())));
        let all: BTreeMap<String, String> = environment.all().chain(given).collect();
        // One that is only in a `.env` file is set too, as readers of those leave alone what is set.
        for (name, _) in all.iter().filter(|(name, value)| may_be_secret(name, value)) {
            command.env(name, crate::agent::variables::PLACEHOLDER_KEY);
        }
        let folder = self.folder().canonicalize().map_err(|error| error.to_string())?;
        command.envs(["RUNTHROUGH_SANDBOX", "TMPDIR", "XDG_CACHE_HOME"].map(|name| (name, &folder)));
        command.env("RUNTHROUGH_SANDBOX_FILTER", &self.against_programs).env("PYTHONDONTWRITEBYTECODE", "1");
        let mut rules = Some(self.rules.try_clone().map_err(|error| error.to_string())?);
        let filters = self.filters.clone();
        let enter = move || {
            let is_restricted = rules.take().is_some_and(|rules| rules.restrict_self().is_ok());
            let is_filtered = filters.iter().all(|filter| seccompiler::apply_filter(filter).is_ok());
            if is_restricted && is_filtered { Ok(()) } else { Err(std::io::ErrorKind::PermissionDenied.into()) }
        };
        // SAFETY: all was built before the fork, so `enter` only makes system calls. It neither allocates nor locks.
        #[expect(unsafe_code, reason = "the sandbox must close between the fork and the start of the interpreter")]
        unsafe {
            command.pre_exec(enter);
        }
        Ok(())
    }
}

fn may_be_secret(name: &str, value: &str) -> bool {
    const ALSO: [&str; 5] = ["CREDENTIAL", "PASSWD", "_PASS", "COOKIE", "_DSN"];
    let is_named_so =
        crate::environment::sounds_secret(name) || ALSO.iter().any(|part| name.to_uppercase().contains(part));
    // Such as `MAX_TOKENS=500`.
    let is_a_setting = value.len() < 7 && value.parse::<f64>().is_ok();
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    is_named_so && !is_a_setting || authority.is_some_and(|authority| authority.contains('@'))
}

fn rules(folder: &Path, port: u16) -> Result<RulesetCreated, Failure> {
    let writing = AccessFs::from_write(ABI::V4);
    Ok(Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(writing)?
        .handle_access(AccessNet::from_all(ABI::V4))?
        // Where the kernel lacks this, seccomp still forbids `kill`.
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?
        .add_rule(PathBeneath::new(PathFd::new(folder)?, writing & !(AccessFs::MakeBlock | AccessFs::MakeChar)))?
        .add_rule(PathBeneath::new(PathFd::new("/dev/null")?, AccessFs::WriteFile | AccessFs::Truncate))?
        .add_rule(NetPort::new(port, AccessNet::ConnectTcp))?)
}

/// Landlock sees only a plain TCP `connect`, so every other way to send is forbidden.
fn of_sockets() -> Result<Vec<(i64, Vec<SeccompRule>)>, Failure> {
    const TYPE_BITS: u64 = 0xf;
    let test = |index, test, value: i32| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
    let none_of = |index, values: [i32; 2]| -> Result<SeccompRule, Failure> {
        let tests = values.into_iter().map(|value| test(index, SeccompCmpOp::Ne, value));
        Ok(SeccompRule::new(tests.collect::<Result<_, _>>()?)?)
    };
    let has_bits = |index, mask, value| -> Result<SeccompRule, Failure> {
        Ok(SeccompRule::new(vec![test(index, SeccompCmpOp::MaskedEq(mask), value)?])?)
    };
    let no_streams = || {
        let others = (0..=TYPE_BITS as i32).filter(|kind| *kind != libc::SOCK_STREAM);
        others.map(|kind| has_bits(1, TYPE_BITS, kind)).collect::<Result<Vec<_>, _>>()
    };
    let fast_open = |index| has_bits(index, libc::MSG_FASTOPEN as u64, libc::MSG_FASTOPEN).map(|rule| vec![rule]);
    let no_tcp = vec![none_of(0, [libc::AF_INET, libc::AF_INET6])?, none_of(2, [0, libc::IPPROTO_TCP])?];
    Ok(vec![
        (libc::SYS_socket, [no_tcp, no_streams()?].concat()),
        (libc::SYS_socketpair, no_streams()?),
        (libc::SYS_sendto, fast_open(3)?),
        (libc::SYS_sendmsg, fast_open(2)?),
        (libc::SYS_sendmmsg, fast_open(3)?),
    ])
}

/// The calls that match end with this error number, and are not made.
fn filter(rules: BTreeMap<i64, Vec<SeccompRule>>, error: i32) -> Result<BpfProgram, Failure> {
    let architecture = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(error as u32), architecture)?.try_into()?)
}

#[cfg(test)]
mod tests {
    use super::may_be_secret;

    #[test]
    fn a_secret_is_known_by_its_name_or_by_a_login_in_its_address() {
        assert!(may_be_secret("STRIPE_KEY", "sk") && may_be_secret("DB", "postgres://ada:pw@localhost/shop"));
        assert!(!may_be_secret("MAX_TOKENS", "500") && !may_be_secret("SHOP", "https://example.com/@ada"));
    }
}
