// The Linux calls that Swift's Glibc module leaves out, or that are built on macros.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

// The most messages that one call takes.
#define MARTLET_BATCH 64

// A datagram, or several to one peer. IPv4 addresses are in their IPv6-mapped form.
typedef struct {
    void *bytes;
    // When receiving: the room on the way in, and the datagram's length on the way out, or 0 if it was cut.
    uint32_t length;
    // When sending: if not 0, the kernel cuts the bytes into datagrams of this size (UDP_SEGMENT).
    uint16_t segment_size;
    uint16_t remote_port;
    struct in6_addr remote;
    // Unspecified if the socket is bound to one address.
    struct in6_addr local;
    // When receiving: how long the datagram lay in the kernel.
    int64_t waited_microseconds;
} martlet_message;

// Both return the number of messages done, or -1 with errno set.
int martlet_receive_messages(int socket, martlet_message *messages, int count);
int martlet_send_messages(int socket, bool is_ipv6, const martlet_message *messages, int count);

// Waits until a descriptor is ready or the time is up; below 0 means for ever. Returns how many tags it wrote.
int martlet_poll(int epoll, uint64_t *tags, int count, int64_t microseconds);
int martlet_watch(int epoll, int descriptor, uint32_t events, uint64_t tag);

int martlet_accept(int listener);
int martlet_allowed_cores(void);
void martlet_name_thread(const char *name);
