#include "opal/transport/ofi/tcp_watch.h"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <filesystem>
#include <vector>

#include "opal/base/failure.h"
#include "opal/base/limits.h"

namespace sluice::ofi {
namespace {

constexpr int kPatienceSeconds = 20;

sockaddr_in6 socket_address(Bytes name) {
  sockaddr_in6 address{};
  std::memcpy(&address, name.data(), std::min(name.size(), sizeof address));
  return address;
}

// `get` is getsockname or getpeername. All zeros for what is no connected socket.
sockaddr_in6 end_of(int descriptor, decltype(&getsockname) get) {
  sockaddr_in6 address{};
  socklen_t length = sizeof address;
  return get(descriptor, reinterpret_cast<sockaddr*>(&address), &length) == 0 ? address
                                                                              : sockaddr_in6{};
}

bool same_ip(const sockaddr_in6& one, const sockaddr_in6& other) {
  if (one.sin6_family != other.sin6_family) return false;
  if (one.sin6_family == AF_INET6) return IN6_ARE_ADDR_EQUAL(&one.sin6_addr, &other.sin6_addr);
  return load<sockaddr_in>(&one).sin_addr.s_addr == load<sockaddr_in>(&other).sin_addr.s_addr;
}

// The provider does not say which sockets are its own, so they are found by their ports.
std::vector<int> open_descriptors() {
  std::vector<int> descriptors;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    descriptors.push_back(std::stoi(entry.path().filename()));
  }
  return descriptors;
}

// All zeros for what is no TCP socket.
tcp_info state_of(int descriptor) {
  tcp_info info{};
  socklen_t length = sizeof info;
  getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length);
  return info;
}

}  // namespace

TcpWatch::TcpWatch(Bytes own, Bytes peer)
    : own_(socket_address(own)), peer_(socket_address(peer)) {}

// Returns errno or zero. Without a descriptor to spare, the next look tries again.
int TcpWatch::connect_to_peer() {
  socket_ = Descriptor(socket(peer_.sin6_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket_.number() < 0) return 0;
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket_.number(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 2);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, kPatienceSeconds * 1000);
  const int status = connect(socket_.number(), reinterpret_cast<sockaddr*>(&peer_), sizeof peer_);
  return status == 0 || errno == EINPROGRESS ? 0 : errno;
}

std::string TcpWatch::failure() {
  int error = 0;
  if (socket_.number() < 0) {
    error = connect_to_peer();
  } else {
    char byte = 0;
    const ssize_t received = recv(socket_.number(), &byte, 1, 0);
    if (received <= 0) error = received == 0 ? ECONNRESET : errno;
  }
  if (error == ECONNRESET || error == ECONNREFUSED) return "its port is closed";
  if (error != ETIMEDOUT && error != EHOSTUNREACH && error != ENETUNREACH) {
    if (error != 0 && error != EAGAIN) socket_ = Descriptor();  // the trouble is on this side
    return {};
  }
  sever();
  return error == ETIMEDOUT ? text("its host has not answered for ", kPatienceSeconds, " s")
                            : "there is no route to its host";
}

void TcpWatch::sever() const {
  for (const int descriptor : open_descriptors()) {
    const sockaddr_in6 far = end_of(descriptor, getpeername);
    if (same_ip(far, peer_) && (far.sin6_port == peer_.sin6_port ||
                                end_of(descriptor, getsockname).sin6_port == own_.sin6_port)) {
      shutdown(descriptor, SHUT_RDWR);
    }
  }
}

TcpListener::TcpListener(Bytes own) {
  for (const int descriptor : open_descriptors()) {
    if (state_of(descriptor).tcpi_state == TCP_LISTEN &&
        end_of(descriptor, getsockname).sin6_port == socket_address(own).sin6_port) {
      descriptor_ = descriptor;
    }
  }
}

// Of a listening socket, tcpi_unacked counts the connections that wait.
bool TcpListener::cannot_accept() const {
  return state_of(descriptor_).tcpi_unacked > 0 && find_shortage(1, 0) == Shortage::kDescriptors;
}

std::string TcpWatches::failure(Bytes own, Bytes peer) {
  Entry& entry = watches_.try_emplace(peer.data(), Entry{{own, peer}, {}}).first->second;
  entry.used = Clock::now();
  return entry.watch.failure();
}

void TcpWatches::drop_older_than(Clock::time_point limit) {
  if (oldest_ >= limit) return;
  std::erase_if(watches_, [=](const auto& each) { return each.second.used < limit; });
  oldest_ = Clock::now();
  for (const auto& [peer, entry] : watches_) oldest_ = std::min(oldest_, entry.used);
}

}  // namespace sluice::ofi
