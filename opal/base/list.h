// A queue threaded through its members, so that joining and leaving never allocate.
#pragma once

namespace sluice {

template <class T>
struct Link {
  T* previous = nullptr;
  T* next = nullptr;
  bool listed = false;
};

// A member is in at most one list through each of its links.
template <class T, Link<T> T::*kLink>
class List {
 public:
  bool empty() const { return first_ == nullptr; }
  T* front() const { return first_; }
  T* back() const { return last_; }
  static T* next(const T& member) { return (member.*kLink).next; }
  static T* previous(const T& member) { return (member.*kLink).previous; }

  // A null `anchor` means the front.
  void insert_after(T* anchor, T& member) {
    T*& forward = anchor ? (anchor->*kLink).next : first_;
    member.*kLink = {anchor, forward, true};
    (forward ? (forward->*kLink).previous : last_) = &member;
    forward = &member;
  }

  // Leaves a listed member where it is.
  void add(T& member) {
    if (!(member.*kLink).listed) insert_after(last_, member);
  }

  // Accepts a member that is not listed.
  void remove(T& member) {
    Link<T>& link = member.*kLink;
    if (!link.listed) return;
    (link.previous ? (link.previous->*kLink).next : first_) = link.next;
    (link.next ? (link.next->*kLink).previous : last_) = link.previous;
    link = {};
  }

  T* pop() {
    T* member = first_;
    if (member) remove(*member);
    return member;
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace sluice
