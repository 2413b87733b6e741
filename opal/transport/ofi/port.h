// Shares the rank's one libfabric endpoint among its interfaces.
//
// Whichever interface polls reads the one completion queue, and sorts what it finds into the news
// of the interface that it is for: a message by its tag, an ended call by who started it. Each
// interface then takes its own news, and tells its receiver and its callers with no lock of the
// port's held.
//
// A fixed number of receive buffers take the messages of all peers. While all are in use, the
// provider holds further messages back. Any thread may call anything.
#pragma once

#include <map>
#include <mutex>

#include "opal/transport/ofi/transmitter.h"

namespace sluice::ofi {

struct Receive : Context {
  iovec buffer{};
  void* descriptor = nullptr;
  bool posted = false;
  Bytes message;
  bool fragment = false;
};

struct News {
  bool empty() const { return ended.empty() && messages.empty(); }

  std::vector<Ended> ended;
  std::vector<Receive*> messages;
};

class Port {
 public:
  explicit Port(Offer offer);
  Port(const Port&) = delete;
  ~Port();

  Device& device() { return device_; }

  // Returns the new interface's number.
  uint32_t add_interface();
  // Its calls are dropped. `read` is what its last poll gave it.
  void remove_interface(uint32_t interface, News& read);
  // The peer has failed if `address` is not one that the provider takes.
  Peer& add_peer(uint32_t interface, Bytes address);

  Outcome start(Peer& peer, Work work);
  // Sends an empty message, unless calls are under way, so that an error can tell of a lost peer.
  void probe(Peer& peer);
  std::string failure(const Peer& peer);
  // As Transmitter's.
  void fail(Peer& peer, const std::string& reason);
  void abandon(Peer& peer, const std::string& reason);

  // Takes back the messages in `news`, whose ended calls must be gone, and fills it anew. Returns
  // how many completions it read, for any interface.
  unsigned poll(uint32_t interface, News& news);

  int descriptor() const { return sleep_set_.number(); }
  bool arm();

 private:
  struct Member {
    News news;
    std::deque<Peer> peers;
    bool open = true;
  };

  unsigned read_completions();
  void take_completion(const fi_cq_tagged_entry& entry, int error);
  void post_receives();
  bool has_news() const;

  Device device_;
  Buffers buffers_;
  std::vector<Receive> receives_;
  std::vector<Receive*> unposted_;
  Transmitter transmitter_;
  std::deque<Member> members_;                  // by interface
  std::map<std::string, fi_addr_t> addresses_;  // those in the address vector
  // The bell rings when a poll leaves news for another interface, as the provider's descriptor no
  // longer shows that. A sleeper waits for either.
  Descriptor bell_;
  Descriptor sleep_set_;
  bool armed_ = false;
  bool rung_ = false;
  std::mutex mutex_;  // over all of the above but the device
};

}  // namespace sluice::ofi
