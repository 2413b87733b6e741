#include "opal/memory/local_socket.h"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <string_view>

namespace sluice {
namespace {

Descriptor open_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

sockaddr_un socket_name(uint64_t address) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  char* digits = std::ranges::copy(std::string_view("sluice-"), name.sun_path + 1).out;
  std::to_chars(digits, std::end(name.sun_path), address, 16);
  return name;
}

// A datagram with room for one descriptor. Not every system delivers one without a byte.
struct Envelope {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  char byte = 0;
  iovec data{&byte, 1};
  msghdr message{nullptr, 0, &data, 1, control.data(), CMSG_LEN(sizeof(int)), 0};
};

}  // namespace

// The name is random, so that in another network namespace no stranger's socket has it.
LocalSocket::LocalSocket() : socket_(open_socket()) {
  uint64_t address = 0;
  if (socket_.number() < 0 || getrandom(&address, sizeof address, 0) != sizeof address) return;
  const sockaddr_un name = socket_name(address);
  if (bind(socket_.number(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0) {
    address_ = address;
  }
}

int LocalSocket::send(uint64_t address, const Descriptor& file) const {
  Envelope envelope;
  sockaddr_un name = socket_name(address);
  envelope.message.msg_name = &name;
  envelope.message.msg_namelen = sizeof name;
  if (file.number() < 0) {
    envelope.message.msg_controllen = 0;
  } else {
    auto* part = reinterpret_cast<cmsghdr*>(envelope.control.data());
    part->cmsg_len = CMSG_LEN(sizeof(int));
    part->cmsg_level = SOL_SOCKET;
    part->cmsg_type = SCM_RIGHTS;
    store(CMSG_DATA(part), file.number());
  }
  const auto send_from = [&](const Descriptor& from) {
    return from.number() >= 0 && sendmsg(from.number(), &envelope.message, 0) >= 0 ? 0 : errno;
  };
  const int error = socket_.number() < 0 ? EAGAIN : send_from(socket_);
  // Unread datagrams also count against the socket that sent them, which holds a few hundred.
  return error == EAGAIN ? send_from(open_socket()) : error;
}

std::optional<Descriptor> LocalSocket::receive() const {
  Envelope envelope;
  if (recvmsg(socket_.number(), &envelope.message, MSG_CMSG_CLOEXEC) < 0) return {};
  const cmsghdr* part = CMSG_FIRSTHDR(&envelope.message);
  return Descriptor(part && part->cmsg_type == SCM_RIGHTS ? load<int>(CMSG_DATA(part)) : -1);
}

}  // namespace sluice
