/* The endpoint and its completion queue. A post is checked and noted, and a later poll starts it.
 */
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <unistd.h>

#include "strict.h"

enum { MOST_POSTS = TRANSMIT_DEPTH + RECEIVE_DEPTH };

struct post {
  uint64_t kind; /* FI_SEND, FI_RECV, FI_READ or FI_WRITE, or zero while unused */
  bool started;
  struct fi_context2* context;
  const struct iovec* callers_buffer;
  struct iovec buffer;
  struct region* region;
  fi_addr_t peer;
  uint64_t tag, ignore;
  struct fi_rma_iov remote;
};

struct queue {
  struct fid_cq outer;
  struct fid_cq* inner;
  struct domain* domain;
};

struct endpoint {
  struct fid_ep outer;
  struct fid_ep* inner;
  struct domain* domain;
  struct post posts[MOST_POSTS]; /* receives come last */
  unsigned seed;
};

static long endpoints;

static unsigned roll(struct endpoint* endpoint, unsigned sides) {
  return (unsigned)rand_r(&endpoint->seed) % sides;
}

/* The provider's own use of a context, while it has it. */
static struct fi_context2 mark_of(struct post* post) {
  return (struct fi_context2){{post, post, post, post, post, post, post, post}};
}

static void check_buffer(const struct post* post) {
  const uintptr_t start = (uintptr_t)post->buffer.iov_base;
  const struct region* region = post->region;
  demand(post->buffer.iov_len <= LONGEST_MESSAGE, "a post is longer than max_msg_size");
  if (!region && like_cxi()) return;
  demand(region && region->enabled, "a buffer needs the descriptor of an enabled region");
  demand(start >= region->start && start + post->buffer.iov_len <= region->start + region->bytes,
         "a buffer must lie in its region");
  demand(region->access & post->kind, "a region lacks the access for this use");
}

static ssize_t note(struct fid_ep* outer, struct post post, void** descriptors, size_t parts) {
  struct endpoint* endpoint = (struct endpoint*)outer;
  demand(parts == 1, "a post has one buffer");
  demand(post.context, "a post needs a context");
  demand((post.tag | post.ignore) >> TAG_BITS == 0, "a tag has 48 bits");
  post.buffer = *post.callers_buffer;
  post.region = descriptors ? descriptors[0] : NULL;
  check_buffer(&post);

  pthread_mutex_lock(&strict_lock);
  struct post* place = NULL;
  for (int i = 0; i < MOST_POSTS; i++) {
    struct post* each = &endpoint->posts[i];
    demand(!each->kind || each->context != post.context, "a context serves one post at a time");
    if (!each->kind && (i >= TRANSMIT_DEPTH) == (post.kind == FI_RECV)) place = each;
  }
  const bool taken = place && roll(endpoint, 4) > 0;
  if (taken) {
    *place = post;
    *post.context = mark_of(place);
    if (post.region) ++post.region->posts;
  }
  pthread_mutex_unlock(&strict_lock);
  return taken ? 0 : -FI_EAGAIN;
}

static ssize_t note_message(struct fid_ep* outer, uint64_t kind, const struct fi_msg_tagged* call) {
  const struct post post = {.kind = kind,
                            .context = call->context,
                            .callers_buffer = call->msg_iov,
                            .peer = call->addr,
                            .tag = call->tag,
                            .ignore = call->ignore};
  return note(outer, post, call->desc, call->iov_count);
}

static ssize_t note_copy(struct fid_ep* outer, uint64_t kind, const struct fi_msg_rma* call) {
  struct post post = {.kind = kind,
                      .context = call->context,
                      .callers_buffer = call->msg_iov,
                      .peer = call->addr,
                      .remote = *call->rma_iov};
  demand(post.remote.key != FI_KEY_NOTAVAIL, "a key was read before its region was enabled");
  if (!like_cxi()) {
    const uint64_t start = post.remote.key >> SERIAL_BITS;
    demand(post.remote.addr >= start, "a remote address must be virtual");
    post.remote.addr -= start;
  }
  return note(outer, post, call->desc, call->iov_count);
}

static ssize_t post_send(struct fid_ep* outer, const struct fi_msg_tagged* call, uint64_t flags) {
  return note_message(outer, FI_SEND, call);
}

static ssize_t post_receive(struct fid_ep* outer, const struct fi_msg_tagged* call,
                            uint64_t flags) {
  return note_message(outer, FI_RECV, call);
}

static ssize_t post_write(struct fid_ep* outer, const struct fi_msg_rma* call, uint64_t flags) {
  demand(flags & FI_DELIVERY_COMPLETE, "only FI_DELIVERY_COMPLETE says that a write has landed");
  return note_copy(outer, FI_WRITE, call);
}

static ssize_t post_read(struct fid_ep* outer, const struct fi_msg_rma* call, uint64_t flags) {
  return note_copy(outer, FI_READ, call);
}

static void check_untouched(struct post* post) {
  const struct fi_context2 mark = mark_of(post);
  demand(memcmp(post->context, &mark, sizeof mark) == 0, "a context is the provider's");
  demand(memcmp(post->callers_buffer, &post->buffer, sizeof post->buffer) == 0,
         "an iovec is the provider's");
}

static void start(struct endpoint* endpoint, struct post* post) {
  check_untouched(post);
  const struct fi_msg_tagged message = {&post->buffer, NULL,         1,    post->peer,
                                        post->tag,     post->ignore, post, 0};
  const struct fi_msg_rma copy = {&post->buffer, NULL, 1, post->peer, &post->remote, 1, post, 0};
  struct fid_ep* inner = endpoint->inner;
  const ssize_t status = post->kind == FI_SEND   ? fi_tsendmsg(inner, &message, FI_COMPLETION)
                         : post->kind == FI_RECV ? fi_trecvmsg(inner, &message, FI_COMPLETION)
                         : post->kind == FI_READ
                             ? fi_readmsg(inner, &copy, FI_COMPLETION)
                             : fi_writemsg(inner, &copy, FI_COMPLETION | FI_DELIVERY_COMPLETE);
  demand(status == 0 || status == -FI_EAGAIN, "tcp refused a post");
  post->started = status == 0;
}

/* Returns the caller's context. */
static void* finish(struct post* post) {
  if (!post) return NULL;
  check_untouched(post);
  if (post->region) --post->region->posts;
  post->kind = 0;
  return post->context;
}

static ssize_t read_queue(struct fid_cq* outer, void* into, size_t room) {
  struct queue* queue = (struct queue*)outer;
  struct endpoint* endpoint = queue->domain->endpoint;
  pthread_mutex_lock(&strict_lock);
  demand(!queue->domain->lost_region, "a region must outlast the posts that use it");
  const unsigned first = roll(endpoint, MOST_POSTS);
  for (unsigned i = 0; i < MOST_POSTS; i++) {
    struct post* post = &endpoint->posts[(first + i) % MOST_POSTS];
    if (post->kind && !post->started && roll(endpoint, 4) > 0) start(endpoint, post);
  }
  struct fi_cq_tagged_entry* entries = into;
  const ssize_t count = fi_cq_read(queue->inner, entries, room);
  for (ssize_t i = 0; i < count; i++) entries[i].op_context = finish(entries[i].op_context);
  pthread_mutex_unlock(&strict_lock);
  return count;
}

static ssize_t read_error(struct fid_cq* outer, struct fi_cq_err_entry* entry, uint64_t flags) {
  pthread_mutex_lock(&strict_lock);
  const ssize_t count = fi_cq_readerr(((struct queue*)outer)->inner, entry, flags);
  if (count == 1) entry->op_context = finish(entry->op_context);
  pthread_mutex_unlock(&strict_lock);
  return count;
}

static int close_queue(struct fid* outer) {
  struct queue* queue = (struct queue*)outer;
  demand(!queue->domain->endpoint, "a completion queue must outlast its endpoint");
  fi_close(&queue->inner->fid);
  free(queue);
  return 0;
}

int open_queue(struct fid_domain* domain, struct fi_cq_attr* attributes, struct fid_cq** opened,
               void* context) {
  static struct fi_ops base = {.size = sizeof base, .close = close_queue};
  static struct fi_ops_cq calls = {.size = sizeof calls, .read = read_queue, .readerr = read_error};
  if (attributes->wait_obj != FI_WAIT_NONE || attributes->format != FI_CQ_FORMAT_TAGGED) {
    return -FI_ENOSYS;
  }
  struct queue* queue = allocate(sizeof *queue);
  queue->outer = (struct fid_cq){{FI_CLASS_CQ, context, &base}, &calls};
  queue->domain = (struct domain*)domain;
  *opened = &queue->outer;
  return fi_cq_open(queue->domain->inner, attributes, &queue->inner, NULL);
}

static int bind_endpoint(struct fid* outer, struct fid* to, uint64_t flags) {
  if (to->fclass == FI_CLASS_CQ) to = &((struct queue*)to)->inner->fid;
  return fi_ep_bind(((struct endpoint*)outer)->inner, to, flags);
}

static int control_endpoint(struct fid* outer, int command, void* argument) {
  return fi_control(&((struct endpoint*)outer)->inner->fid, command, argument);
}

static int name_endpoint(struct fid* outer, void* name, size_t* bytes) {
  return fi_getname(&((struct endpoint*)outer)->inner->fid, name, bytes);
}

/* libfabric lets a post go on when it is too late to cancel it. Here it always is. */
static ssize_t cancel(struct fid* outer, void* context) { return 0; }

static int close_endpoint(struct fid* outer) {
  struct endpoint* endpoint = (struct endpoint*)outer;
  demand(endpoint->domain->bound_regions == 0, "an endpoint must outlast its regions");
  fi_close(&endpoint->inner->fid);
  endpoint->domain->endpoint = NULL;
  --endpoints;
  free(endpoint);
  return 0;
}

int open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_ep** opened,
                  void* context) {
  static struct fi_ops base = {.size = sizeof base,
                               .close = close_endpoint,
                               .bind = bind_endpoint,
                               .control = control_endpoint};
  static struct fi_ops_ep common = {.size = sizeof common, .cancel = cancel};
  static struct fi_ops_cm naming = {.size = sizeof naming, .getname = name_endpoint};
  static struct fi_ops_tagged tagged = {
      .size = sizeof tagged, .sendmsg = post_send, .recvmsg = post_receive};
  static struct fi_ops_rma rma = {.size = sizeof rma, .readmsg = post_read, .writemsg = post_write};
  demand(++endpoints <= setting("STRICT_ENDPOINTS", 1), "the NIC has no context left");
  struct endpoint* endpoint = allocate(sizeof *endpoint);
  endpoint->outer = (struct fid_ep){.fid = {FI_CLASS_EP, context, &base},
                                    .ops = &common,
                                    .cm = &naming,
                                    .rma = &rma,
                                    .tagged = &tagged};
  endpoint->seed = (unsigned)getpid();
  endpoint->domain = (struct domain*)domain;
  endpoint->domain->endpoint = endpoint;
  *opened = &endpoint->outer;
  return fi_endpoint(endpoint->domain->inner, endpoint->domain->inner_info, &endpoint->inner, NULL);
}
